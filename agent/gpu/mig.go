package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const capabilities = "proc/driver/nvidia/capabilities"

// migReader finds the MIG instances that an admin has made. It reads the driver's long table once at most.
type migReader struct {
	root
	major  uint32            // of /dev/nvidia-caps
	minors map[string]string // by capability, such as gpu0/gi1/access
}

// divide returns a GPU's instances, or the GPU itself if it has none.
func (m *migReader) divide(gpu Device) (instances []Device) {
	name := fmt.Sprint("gpu", gpu.Node.Minor)
	for _, at := range m.instances(name) {
		gi := fmt.Sprint("gi", at[0])
		outer, hasOuter := m.capability(name, gi)
		inner, hasInner := m.capability(name, fmt.Sprint(gi, "/ci", at[1]))
		instance := gpu
		instance.Instance, instance.Unnumbered = fmt.Sprint(at[0], "/", at[1]), !hasOuter || !hasInner
		if !instance.Unnumbered {
			instance.Needs = slices.Concat(gpu.Needs, []Number{outer, inner})
		}
		instances = append(instances, instance)
	}
	if len(instances) == 0 {
		return []Device{gpu}
	}
	var siblings []Number
	for capability, text := range m.table() {
		if minor, ok := parseNumber(text); ok && m.major != 0 && strings.HasPrefix(capability, name+"/") {
			siblings = append(siblings, Number{m.major, minor})
		}
	}
	slices.SortFunc(siblings, Number.compare)
	for i := range instances {
		instances[i].Siblings = siblings
	}
	return instances
}

// instances returns the numbers of the GPU instance and the compute instance of each.
func (m *migReader) instances(gpu string) (found [][2]uint32) {
	if m.has(capabilities) {
		dir := capabilities + "/" + gpu + "/mig"
		for _, gi := range m.numbered(dir, "gi") {
			for _, ci := range m.numbered(fmt.Sprint(dir, "/gi", gi), "ci") {
				found = append(found, [2]uint32{gi, ci})
			}
		}
		return found
	}
	// A sandbox may hide that folder. Then the nodes that it shows tell.
	for capability, minor := range m.table() {
		var gi, ci uint32
		if _, err := fmt.Sscanf(capability, gpu+"/gi%d/ci%d/access", &gi, &ci); err == nil && m.has("dev/nvidia-caps/nvidia-cap"+minor) {
			found = append(found, [2]uint32{gi, ci})
		}
	}
	slices.SortFunc(found, func(a, b [2]uint32) int { return slices.Compare(a[:], b[:]) })
	return found
}

// capability returns the device that grants the use of an instance.
func (m *migReader) capability(gpu, instance string) (Number, bool) {
	listed := m.table()[gpu+"/"+instance+"/access"]
	minor, known := parseNumber(cmp.Or(table(m.read(capabilities, gpu, "mig", instance, "access"), ":")["DeviceFileMinor"], listed))
	return Number{m.major, minor}, known && m.major != 0
}

func (m *migReader) table() map[string]string {
	if m.minors == nil {
		m.minors, m.major = table(m.read("proc/driver/nvidia-caps/mig-minors"), " "), m.capsMajor()
	}
	return m.minors
}

// capsMajor returns the number that the kernel chose for the capabilities, or 0.
func (m *migReader) capsMajor() uint32 {
	for line := range strings.Lines(m.read("proc/devices")) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == "nvidia-caps" {
			major, _ := parseNumber(fields[0])
			return major
		}
	}
	for _, minor := range m.numbered("dev/nvidia-caps", "nvidia-cap") {
		if number, _ := m.number(fmt.Sprint("dev/nvidia-caps/nvidia-cap", minor)); number.Major != 0 {
			return number.Major
		}
	}
	return 0
}
