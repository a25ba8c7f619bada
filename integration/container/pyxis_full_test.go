//go:build full

package container

import (
	"strings"
	"testing"
)

func TestPyxisOptions(t *testing.T) {
	s := newSite(t)
	s.host("w1", "666")
	// As enroot import leaves them.
	s.write(s.folder+"/etc/environment", "PATH=/opt/bin:/bin\nA=image\nB=image\nTMPDIR=/image\n")
	s.write(s.folder+"/etc/rc", "echo banner; export C=entry; exec \"$@\"\n")
	s.write(s.folder+"/opt/bin/show", "#!/bin/sh\necho $A $B $C $(id -u) $(pwd); test -w $TMPDIR\n")
	s.write(s.Dir+"/data/file", "data")
	image := "--container-image=" + s.squash("image.sqsh")
	s.Client = s.WithEnv("A=job", "B=job", "C=job")

	s.want(s.slurm("srun", image, "--container-env=B", "--container-workdir=/opt", "show"), "image job job 65534 /opt")
	s.want(s.slurm("srun", image, "--container-entrypoint", "--container-remap-root", "show"), "image image entry 0 "+s.Work)
	s.want(s.slurm("srun", "-n2", image, "--container-mounts="+s.Dir+"/data:/data:ro", "cat", "/data/file"), "datadata")

	// This user's home is /usr/sbin.
	s.Client = s.WithUser(otherUser)
	s.want(s.slurm("srun", image, "--container-mount-home", "ls", "/usr/sbin/nologin"), "/usr/sbin/nologin")
	s.want(s.slurm("srun", image, "--no-container-mount-home", "test", "!", "-e", "/usr/sbin/nologin"), "")
	s.Client = s.WithUser(user)

	// More than the runtime's own writable layer, which is in memory, would take.
	s.write(s.Work+"/steps", `#!/bin/sh -e
#SBATCH -n2 -o steps.out
srun -n1 `+image+` --container-name=kept --container-writable --container-remap-root sh -c 'head -c 70000000 /dev/zero >/big; echo added >/bin/new'
srun --container-name=kept cat /bin/new
srun -n1 `+image+` --container-writable --container-entrypoint touch /bin/gone
srun -n1 `+image+` sh -c '! ls /bin/new /bin/gone 2>/dev/null'
srun -n1 --container-name=unknown true || true
`)
	job := s.AwaitEnd(strings.TrimSpace(s.slurm("sbatch", "--parsable", "steps").Stdout))
	if out := s.read("steps.out"); job.Reason != "" || !strings.HasPrefix(out, "added\nadded\n") || !strings.Contains(out, `no container named "unknown"`) {
		t.Errorf("the steps wrote %q", out)
	}

	s.write(s.Work+"/whole", "#!/bin/sh\n#SBATCH -o out\n#SBATCH "+image+"\ncat /marker\n")
	if s.wantDone(strings.TrimSpace(s.slurm("sbatch", "--parsable", "whole").Stdout)); s.read("out") != "inside" {
		t.Errorf("the script wrote %q", s.read("out"))
	}
	s.wantNothingLeft(0)
}
