package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const capabilities = "proc/driver/nvidia/capabilities"

// migReader finds the MIG instances that an admin has made. It reads the driver's long table of minors at most once.
type migReader struct {
	root
	major  uint32            // of /dev/nvidia-caps
	minors map[string]string // by capability, such as gpu0/gi1/access
}

// splitByInstance returns a GPU's MIG instances, or the GPU itself if it has none.
func (m *migReader) splitByInstance(gpu Device) (instances []Device) {
	name := fmt.Sprint("gpu", gpu.Node.Minor)
	for _, pair := range m.instances(name) {
		gi := fmt.Sprint("gi", pair[0])
		giCap, hasGI := m.capability(name, gi)
		ciCap, hasCI := m.capability(name, fmt.Sprint(gi, "/ci", pair[1]))
		instance := gpu
		instance.Instance, instance.NumbersUnknown = fmt.Sprint(pair[0], "/", pair[1]), !hasGI || !hasCI
		if !instance.NumbersUnknown {
			instance.ExtraNodes = slices.Concat(gpu.ExtraNodes, []Number{giCap, ciCap})
		}
		instances = append(instances, instance)
	}
	if len(instances) == 0 {
		return []Device{gpu}
	}
	var allCaps []Number
	for capability, text := range m.minorsByName() {
		if minor, ok := parseNumber(text); ok && m.major != 0 && strings.HasPrefix(capability, name+"/") {
			allCaps = append(allCaps, Number{m.major, minor})
		}
	}
	slices.SortFunc(allCaps, Number.compare)
	for i := range instances {
		instances[i].AllMIGCaps = allCaps
	}
	return instances
}

// instances returns the GPU instance number and the compute instance number of each of a GPU's MIG instances.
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
	// A sandbox may hide that directory. Then infer the instances from the capability nodes that exist.
	for capability, minor := range m.minorsByName() {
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
	listed := m.minorsByName()[gpu+"/"+instance+"/access"]
	minor, known := parseNumber(cmp.Or(parseKeyValues(m.read(capabilities, gpu, "mig", instance, "access"), ":")["DeviceFileMinor"], listed))
	return Number{m.major, minor}, known && m.major != 0
}

func (m *migReader) minorsByName() map[string]string {
	if m.minors == nil {
		m.minors, m.major = parseKeyValues(m.read("proc/driver/nvidia-caps/mig-minors"), " "), m.capsMajor()
	}
	return m.minors
}

// capsMajor returns the major number of the capability devices, or 0.
func (m *migReader) capsMajor() uint32 {
	for line := range strings.Lines(m.read("proc/devices")) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == "nvidia-caps" {
			major, _ := parseNumber(fields[0])
			return major
		}
	}
	for _, minor := range m.numbered("dev/nvidia-caps", "nvidia-cap") {
		if number, _ := m.deviceNumber(fmt.Sprint("dev/nvidia-caps/nvidia-cap", minor)); number.Major != 0 {
			return number.Major
		}
	}
	return 0
}
