package gpu

import (
	"slices"
	"strings"
	"unicode"

	"xce/fsm/model"
)

const maxLabel = 200

// Labels returns the worker's labels gpu_model and gpu_type. A job may get any of the host's GPUs, so different models
// are joined into one value, which a request for just one of them does not match.
func (in *Inventory) Labels() (labels []model.Label) {
	var models, types []string
	for _, device := range in.present(in.Offered()) {
		words := strings.FieldsFunc(device.Model, func(r rune) bool {
			return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-'
		})
		if len(words) == 0 {
			continue
		}
		short := shortName(words)
		if device.Instance != "" {
			short += "_mig"
		}
		models, types = append(models, strings.Join(words, "_")), append(types, short)
	}
	if len(models) == 0 {
		return nil
	}
	value := func(names []string) string {
		slices.Sort(names)
		text := strings.Join(slices.Compact(names), "+")
		return text[:min(len(text), maxLabel)]
	}
	return []model.Label{{Key: "gpu_model", Value: value(models)}, {Key: "gpu_type", Value: value(types)}}
}

// shortName is what users call a model: a100 for NVIDIA A100-SXM4-80GB, and rtx4090 for NVIDIA GeForce RTX 4090.
func shortName(words []string) string {
	parts := strings.Split(strings.ToLower(strings.Join(words, "-")), "-")
	for i, part := range parts {
		switch at := strings.IndexFunc(part, unicode.IsDigit); {
		case at == 0 && i > 0:
			return parts[i-1] + part
		case at >= 0:
			return part
		}
	}
	return strings.Join(parts, "_")
}
