package script

import "strings"

// Foreign is another scheduler's directive.
type Foreign struct {
	Line   int
	Marker string
	Needs  []Need
}

// Need is something that a directive asks for, and without which a job gives a wrong result.
type Need struct {
	Word    string   // as it was written
	Options []string // xce's flags that ask for the same kind of thing
}

// equivalentOptions returns pairs of xce's flags and the other scheduler's options that ask for the same thing.
// An option that ends in = is found within a value, such as that of PBS's -l.
func equivalentOptions(marker string) [][2]string {
	const size, mem, limit, resource, array, after = "slots tasks hosts exclusive", "mem", "time", "resource", "array", "after singleton"
	switch marker {
	case "#SBATCH":
		return [][2]string{
			{size, "-n -c -N --ntasks --cpus-per --nodes --exclusive"}, {mem, "--mem"}, {limit, "-t --time"},
			{resource, "-G --gpus --gres -L --licenses"}, {array, "-a --array"}, {after, "-d --dependency"},
		}
	case "#BSUB":
		return [][2]string{{size, "-n -x"}, {mem, "-M mem="}, {limit, "-W"}, {resource, "-gpu"}, {array, "-J["}, {after, "-w"}}
	case "#PBS":
		return [][2]string{{size, "nodes= select= ncpus= procs="}, {mem, "mem="}, {limit, "walltime="}, {resource, "gpus="}, {array, "-J -t"}, {after, "depend="}}
	}
	return [][2]string{{size, "-pe"}, {mem, "mem= mem_free="}, {limit, "h_rt="}, {resource, "gpu="}, {array, "-t"}, {after, "-hold_jid"}}
}

// ForeignDirectives returns the lines that Slurm, LSF, PBS or Grid Engine would take options from.
func ForeignDirectives(text string) (found []Foreign) {
	number, pastFirstCommand := 0, false
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(strings.TrimPrefix(line, byteOrderMark))
		if line != "" && line[0] != '#' {
			if pastFirstCommand = true; strings.Contains(line, "<<") { // what follows may be a script that this one submits
				break
			}
			continue
		}
		for _, marker := range []string{"#SBATCH", "#PBS", "#BSUB", "#$"} {
			options, marked := strings.CutPrefix(line, marker)
			options = strings.TrimSpace(options)
			isOption := strings.HasPrefix(options, "-") && strings.Trim(options, "- ") != ""
			// Slurm and PBS stop reading at the first command.
			if marked && isOption && (!pastFirstCommand || marker == "#BSUB" || marker == "#$") {
				found = append(found, Foreign{number, marker, needsOf(marker, options)})
			}
		}
	}
	return found
}

func needsOf(marker, options string) (needs []Need) {
	options, _, _ = strings.Cut(options, " #")
	words := strings.Fields(options)
	for _, pair := range equivalentOptions(marker) {
		for foreignOption := range strings.FieldsSeq(pair[1]) {
			for i, word := range words {
				if matchesOption(word, foreignOption, options) && (!strings.HasPrefix(pair[0], "slots") || !asksForOne(words[i:])) {
					needs = append(needs, Need{word, strings.Fields(pair[0])})
				}
			}
		}
	}
	return needs
}

// asksForOne reports whether the first option among some words is like -n1, -N 1 or --nodes=1, which is every job's default.
func asksForOne(words []string) bool {
	name := strings.TrimRight(words[0], "=0123456789")
	value := strings.TrimPrefix(words[0][len(name):], "=")
	if value == "" && len(words) > 1 {
		value = words[1]
	}
	return value == "1" && strings.HasPrefix(name, "-") && !strings.Contains(name, "=")
}

func matchesOption(word, foreignOption, line string) bool {
	switch {
	case strings.HasSuffix(foreignOption, "="):
		return strings.Contains(word, foreignOption)
	case foreignOption == "-J[": // LSF declares an array in the job's name, as in -J name[1-10]
		return strings.HasPrefix(word, "-J") && strings.Contains(line, "[")
	}
	rest, found := strings.CutPrefix(word, foreignOption)
	// A short option's value may be attached, but -notify is not -n.
	return found && (strings.HasPrefix(foreignOption, "--") || rest == "" || rest[0] < 'a' || rest[0] > 'z')
}
