//go:build full

package container

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// registry serves the site's folder as the image "busybox".
type registry struct {
	name             string
	requests, layers atomic.Int32
	hangs            atomic.Bool // on the layer
}

func (s *site) registry() *registry {
	archive, err := exec.Command("tar", "-C", s.folder, "-c", ".").Output()
	if err != nil {
		s.t.Fatal(err)
	}
	var layer bytes.Buffer
	packer := gzip.NewWriter(&layer)
	_, _ = packer.Write(archive) // to memory
	packer.Close()
	digest := func(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","rootfs":{"type":"layers","diff_ids":[%q]},
		"config":{"Env":["PATH=/bin","A=image","B=image"],"Entrypoint":["env","C=entry"]}}`, runtime.GOARCH, digest(archive))
	const kind = "application/vnd.oci.image."
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":{"mediaType":%q,"digest":%q,"size":%d},"layers":[{"mediaType":%q,"digest":%q,"size":%d}]}`,
		kind+"manifest.v1+json", kind+"config.v1+json", digest(config), len(config), kind+"layer.v1.tar+gzip", digest(layer.Bytes()), layer.Len())
	files := map[string][]byte{"v2": {}, "latest": manifest, digest(manifest): manifest, digest(config): config, digest(layer.Bytes()): layer.Bytes()}

	r := new(registry)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		file, known := files[path.Base(request.URL.Path)]
		if !known {
			http.Error(w, `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`, http.StatusNotFound)
			return
		}
		if len(file) == layer.Len() {
			r.layers.Add(1)
			for r.hangs.Load() && request.Context().Err() == nil {
				rig.Eventually(s.t, "the registry to be let go", func() bool { return !r.hangs.Load() || request.Context().Err() != nil })
			}
		}
		w.Header().Set("Content-Type", kind+"manifest.v1+json")
		w.Header().Set("Content-Length", fmt.Sprint(len(file)))
		w.Header().Set("Docker-Content-Digest", digest(file))
		_, _ = w.Write(file) // its client may have been killed
	}))
	s.t.Cleanup(server.Close)
	r.name = "docker://" + server.Listener.Addr().String() + "/busybox"
	s.Client = s.WithEnv("APPTAINER_NOHTTPS=1")
	return r
}

func TestAnImageIsPulledOnceForAHostAndAUser(t *testing.T) {
	s := newSite(t)
	w := s.host("w1", "666", "--slots", "32")
	r := s.registry()

	s.want(s.WithUser(otherUser).Run("job", "run", "--container", r.name, "cat", "/marker"), "inside")
	onePull := r.requests.Load()
	array := s.Submit("--container", r.name, "--array", "1-24", "--output", "/dev/null", "cat", "/marker")
	tasks := s.Submit("--container", r.name, "--tasks", "16", "--each-task", "cat", "/marker")
	s.wantDone(array)
	s.wantDone(tasks)
	if r.requests.Load() != 2*onePull || r.layers.Load() != 2 {
		t.Errorf("two users made %d requests, %d of them for the layer; one pull makes %d", r.requests.Load(), r.layers.Load(), onePull)
	}

	s.Client = s.WithEnv("A=job", "C=job")
	s.want(s.Run("job", "run", "--container", r.name, "sh", "-c", "echo $A $B $C"), "job image job")
	pyxis := strings.Replace(strings.TrimPrefix(r.name, "docker://"), "/", "#", 1)
	s.want(s.slurm("srun", "--container-image", pyxis, "--container-entrypoint", "sh", "-c", "echo $A $B $C"), "image image entry")
	if r.layers.Load() != 2 {
		t.Errorf("the layer was fetched %d times", r.layers.Load())
	}
	s.wantNothingLeft(2)
	w.Kill()
	w.StopSupervisor()
	w.Start()
	w.AwaitReady()
	s.wantNothingLeft(0)
}

func TestAPullThatHangsOrFails(t *testing.T) {
	s := newSite(t)
	s.host("w1", "666")
	r := s.registry()

	job := s.AwaitEnd(s.Submit("--container", r.name+":missing", "--tasks", "4", "--each-task", "true"))
	if job.Reason != "launch-failed" || !strings.Contains(job.Detail, "cannot pull the image") || !strings.Contains(job.Detail, "manifest unknown") {
		t.Errorf("a missing tag ended as %s: %s", job.Reason, job.Detail)
	}

	r.hangs.Store(true)
	first := s.Submit("--container", r.name, "true")
	rig.Eventually(t, "the pull to begin", func() bool { return r.layers.Load() == 1 })
	waiting, limited := s.Submit("--container", r.name, "true"), s.Submit("--container", r.name, "--time", "2s", "true")
	s.awaitStuck(first, "pulling the image")
	s.awaitStuck(waiting, "pulling the image")
	if job := s.AwaitEnd(limited); job.Reason != "timeout" || !strings.Contains(job.Detail, "pulling the image") {
		t.Errorf("ended as %s: %s", job.Reason, job.Detail)
	}

	s.Must("job", "kill", first)
	s.AwaitState(first, model.Exit)
	rig.Eventually(t, "the other job to take the pull over", func() bool { return r.layers.Load() == 2 })

	last := s.Submit("--container", r.name, "true")
	s.awaitStuck(last, "pulling the image")
	s.Must("job", "stop", waiting)
	rig.Eventually(t, "a stopped job to give the pull up", func() bool { return r.layers.Load() == 3 })
	r.hangs.Store(false)
	s.wantDone(last)
	s.Must("job", "resume", waiting)
	s.wantDone(waiting)
	s.wantNothingLeft(2)
}
