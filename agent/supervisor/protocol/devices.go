package protocol

// DeviceRange is some character devices, by number.
type DeviceRange struct{ Major, FirstMinor, LastMinor uint32 }
