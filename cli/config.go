package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"xce/agent/api"
	"xce/cli/render"
	"xce/fsm/model/policyfile"
	"xce/fsm/model/units"
)

func (a *app) configCommand() *cobra.Command {
	return group("config", "Set the cluster's policy",
		a.sendConfigCommand("apply", "Replace the sections of the policy that the files hold", "Applied", api.ConfigApply),
		a.sendConfigCommand("check", "Validate files, and show what they would change", "Valid; would apply", api.ConfigCheck),
		a.showConfigCommand())
}

func (a *app) sendConfigCommand(verb, short, done string, endpoint api.Endpoint[api.ConfigRequest, api.ConfigReply]) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     verb + " FILE...",
		Short:   short,
		Example: "  xce config " + verb + " policy.yaml limits.yaml",
		Args:    exactly("FILE..."),
		RunE: func(cmd *cobra.Command, names []string) error {
			var request api.ConfigRequest
			for _, name := range names {
				data, err := a.readFile(name, policyfile.MaxFileSize)
				if err != nil {
					return err
				}
				if (policyfile.File{Data: data}).Blank() {
					a.notef(`warning: %s holds no section, so it changes nothing; a key alone, such as "limits:", resets one`, fileLabel(name))
				}
				request.Files = append(request.Files, api.File{Name: fileLabel(name), Data: data})
			}
			reply, err := call(cmd.Context(), a, endpoint, request)
			if err != nil {
				return err
			}
			a.warn(reply.Warnings)
			if a.json || len(reply.Changes) == 0 {
				return report(a, reply, "Valid; no changes")
			}
			for _, change := range reply.Changes {
				if err := a.printf("%s", change); err != nil {
					return err
				}
			}
			return a.printf("%s %s", done, plural(len(reply.Changes), "change"))
		},
	})
}

func (a *app) showConfigCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "show",
		Short:   "Print the policy in force, as a file that can be applied",
		Example: "  xce config show > policy.yaml",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := call(cmd.Context(), a, api.ConfigShow, api.None{})
			if err != nil {
				return err
			}
			if !a.json {
				_, err := io.WriteString(a.stdout, config.YAML)
				return err
			}
			var sections map[string]any
			if err := yaml.Unmarshal([]byte(config.YAML), &sections); err != nil {
				return fmt.Errorf("cannot convert the policy to JSON: %w", err)
			}
			inJSONUnits("", sections)
			// This key also keeps the JSON from being applied, which would take its seconds for minutes.
			sections["yaml"] = config.YAML
			return render.JSON(a.stdout, sections)
		},
	})
}

// inJSONUnits turns the sizes and durations within a value of the policy into
// bytes and seconds. The cluster wrote them, so they are well formed.
func inJSONUnits(key string, value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			inJSONUnits(key, item)
		}
	case map[string]any:
		for inner := range value {
			if key != "require" { // the keys of labels are the site's own words
				value[inner] = inJSONUnits(inner, value[inner])
			}
		}
	case string:
		switch key {
		case "mem", "default_mem", "default_mem_per_slot", "max_mem":
			bytes, _ := units.ParseSize(value)
			return bytes
		case "worker_timeout", "kill_grace", "keep_finished", "half_life", "default_time", "max_time":
			d, _ := units.ParseDuration(value)
			return api.SecondsOf(d)
		}
	}
	return value
}
