package core

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"xce/fsm/model"
)

// WithResource adds NAME=N to an offer. For GPUs it calls WithDevice.
func WithResource(offer model.Offer, text string) (model.Offer, error) {
	name, value, err := cutResource(text)
	if err != nil || name == model.GPU {
		return WithDevice(offer, text)
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < 0 || n > model.MaxAmount {
		return offer, fmt.Errorf("resource %.80q: the amount must be a whole number, as in %s=4", text, name)
	}
	offer = withDevices(offer, name, nil)
	offer.Capacity = offer.Capacity.With(name, n)
	return offer, nil
}

// WithDevice adds a resource that is handed out by index: NAME=N for the
// indexes from 0, or NAME=ID,ID for exactly those ids ("NAME=ID," for one).
func WithDevice(offer model.Offer, text string) (model.Offer, error) {
	name, value, err := cutResource(text)
	if err != nil {
		return offer, err
	}
	if !strings.Contains(value, ",") {
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 || n > model.MaxDevices {
			return offer, fmt.Errorf("resource %.80q: give a count up to %d, as in %s=4, or a list, as in %[3]s=0,2", text, model.MaxDevices, name)
		}
		if offer = withDevices(offer, name, idsFromZero(n)); n == 0 && name == model.GPU {
			offer.Devices = append(offer.Devices, model.Devices{Resource: name, IDs: []string{}}) // DeclaredGPUs must not be nil
		}
		return offer, nil
	}
	ids := strings.Split(strings.TrimSuffix(value, ","), ",")
	for i, id := range ids {
		if err := model.CheckName("device", id); err != nil {
			return offer, err
		}
		if i >= model.MaxDevices || slices.Contains(ids[:i], id) {
			return offer, fmt.Errorf("resource %.80q: list each device once, and at most %d", text, model.MaxDevices)
		}
	}
	return withDevices(offer, name, ids), nil
}

// DeclaredGPUs is nil if the admin has not said which GPUs to offer, and empty for none.
func DeclaredGPUs(offer model.Offer) []string {
	for _, devices := range offer.Devices {
		if devices.Resource == model.GPU {
			return devices.IDs
		}
	}
	return nil
}

func cutResource(text string) (name, value string, err error) {
	name, value, found := strings.Cut(text, "=")
	switch {
	case !found:
		return "", "", fmt.Errorf("resource %.80q has no amount; write NAME=N", text)
	case name == model.Slots || name == model.Mem || name == model.Jobs:
		return "", "", fmt.Errorf("%s is not a named resource; set slots with --slots and memory with --mem", name)
	}
	return name, value, model.CheckName("resource", name)
}

// withDevices replaces an offer's devices of one resource.
func withDevices(offer model.Offer, name string, ids []string) model.Offer {
	offer.Capacity = offer.Capacity.With(name, int64(len(ids)))
	offer.Devices = slices.DeleteFunc(slices.Clone(offer.Devices), func(d model.Devices) bool { return d.Resource == name })
	if len(ids) > 0 {
		offer.Devices = append(offer.Devices, model.Devices{Resource: name, IDs: ids})
	}
	return offer
}

func idsFromZero(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}
