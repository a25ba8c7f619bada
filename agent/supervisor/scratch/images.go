package scratch

import (
	"sync"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// imageRetention is how long a pulled image stays on a host after its last task.
const imageRetention = 24 * time.Hour

// images holds the directories that containers share. Each belongs to one user, and only that user's processes read it.
type images struct {
	mu      sync.Mutex
	folders map[ImageKey]*ImageFolder
}

// ImageKey names either a user's pulled image (UID and Image) or a step (Run and Step).
type ImageKey struct {
	UID   uint32
	Image string

	Run  model.RunID
	Step uint32
}

// ImageFolder is a directory for a pulled image, or for a step's writable copy of an image.
type ImageFolder struct {
	*Folder
	key    ImageKey
	Parent string // the directory that it is created in

	tasks       int // how many tasks use it
	lastRelease time.Time
	expiry      *time.Timer
}

// UseImage returns the directory for key, which it creates for the first task. The caller must call ReleaseImage later.
func (m *Manager) UseImage(key ImageKey, user protocol.User) *ImageFolder {
	m.images.mu.Lock()
	defer m.images.mu.Unlock()
	f := m.images.folders[key]
	if f == nil {
		parents := m.scriptDirs()
		f = &ImageFolder{key: key, Parent: parents[len(parents)-1]}
		f.Folder = m.tmpDisk.createInBackground(func() (string, error) { return createPrivateDir(m.NewName(f.Parent), user) })
		m.images.folders[key] = f
	}
	f.tasks++
	return f
}

// ReleaseImage undoes UseImage. A pulled image is kept for imageRetention after its last task.
func (m *Manager) ReleaseImage(f *ImageFolder) {
	m.images.mu.Lock()
	f.tasks--
	f.lastRelease = time.Now()
	keep := f.key.Image != "" && f.exists()
	if keep && f.expiry == nil {
		f.expiry = time.AfterFunc(imageRetention, func() { m.expireImage(f) })
	} else if keep {
		f.expiry.Reset(imageRetention)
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
	if f.tasks == 0 && m.images.folders[f.key] == f && time.Since(f.lastRelease) >= imageRetention {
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
