package scratch

import (
	"sync"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// keepImages is how long a pulled image stays on a host after its last task.
const keepImages = 24 * time.Hour

// images has the folders that tasks in containers share. Each belongs to one user, whose processes alone look into it.
type images struct {
	mu      sync.Mutex
	folders map[ImageKey]*ImageFolder
}

// ImageKey names a user's pulled image, or else a step.
type ImageKey struct {
	UID   uint32
	Image string

	Run  model.RunID
	Step uint32
}

// ImageFolder is a folder for a pulled image, or for a step's copy of one.
type ImageFolder struct {
	*Folder
	key    ImageKey
	Parent string

	tasks  int
	unused time.Time
	expiry *time.Timer
}

// UseImage counts a task among the users of a folder, which the first one makes.
func (m *Manager) UseImage(key ImageKey, user protocol.User) *ImageFolder {
	m.images.mu.Lock()
	defer m.images.mu.Unlock()
	f := m.images.folders[key]
	if f == nil {
		parents := m.textDirs()
		f = &ImageFolder{key: key, Parent: parents[len(parents)-1]}
		f.Folder = m.tmp.make(func() (string, error) { return createPrivateDir(m.NewName(f.Parent), user) })
		m.images.folders[key] = f
	}
	f.tasks++
	return f
}

// ReleaseImage undoes UseImage. A pulled image is kept for keepImages after its last task.
func (m *Manager) ReleaseImage(f *ImageFolder) {
	m.images.mu.Lock()
	f.tasks--
	f.unused = time.Now()
	keep := f.key.Image != "" && f.exists()
	if keep && f.expiry == nil {
		f.expiry = time.AfterFunc(keepImages, func() { m.expireImage(f) })
	} else if keep {
		f.expiry.Reset(keepImages)
	}
	drop := !keep && f.tasks == 0
	if drop {
		delete(m.images.folders, f.key)
	}
	m.images.mu.Unlock()
	if drop {
		m.Discard(f.Folder)
	}
}

func (m *Manager) expireImage(f *ImageFolder) {
	m.images.mu.Lock()
	defer m.images.mu.Unlock()
	if f.tasks == 0 && m.images.folders[f.key] == f && time.Since(f.unused) >= keepImages {
		delete(m.images.folders, f.key)
		m.startRemoval(f.Folder)
	}
}

func (m *Manager) removeImages() {
	m.images.mu.Lock()
	defer m.images.mu.Unlock()
	for _, f := range m.images.folders {
		m.startRemoval(f.Folder)
	}
	clear(m.images.folders)
}
