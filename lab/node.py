"""The files that containerd and the kubelet need, and the lab's one image."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

from lab.isolation import POD_RANGE

_IMAGES = ["docker.io/library/busybox:lab", "lab.invalid/pause:lab"]
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupsPerQOS": False,
    "clusterDNS": ["10.96.0.10"],
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "evictionHard": {"memory.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "maxPods": 250,
    "oomScoreAdj": 0,
    "protectKernelDefaults": True,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/flex",
}


def _add(archive: tarfile.TarFile, name: str, data: bytes = b"", **fields: object) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(data), 0o755
    for field, value in fields.items():
        setattr(entry, field, value)
    archive.addfile(entry, io.BytesIO(data))


def _write_image(busybox: Path) -> None:
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as files:
        for folder in ("bin", "etc", "tmp"):
            _add(files, folder, type=tarfile.DIRTYPE, mode=0o1777)
        _add(files, "bin/busybox", busybox.read_bytes())
        for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
            _add(files, f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap 'exit 0' TERM; sleep 2147483647 & wait"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]},
    }
    with tarfile.open("busybox.tar", "w") as image:
        _add(image, "layer.tar", layer.getvalue())
        _add(image, "config.json", json.dumps(config).encode())
        _add(
            image,
            "manifest.json",
            json.dumps([{"Config": "config.json", "RepoTags": _IMAGES, "Layers": ["layer.tar"]}]).encode(),
        )


def configure(containers: Path, runc: Path) -> None:
    here = Path.cwd()
    network = {
        "type": "bridge",
        "bridge": "pods",
        "isDefaultGateway": True,
        "ipam": {"type": "host-local", "subnet": POD_RANGE},
    }
    (here / "cni").mkdir()
    (here / "cni/10-lab.conflist").write_text(json.dumps({"cniVersion": "0.4.0", "name": "lab", "plugins": [network]}))
    # Rootless mode makes runc carry on when it cannot write to the cgroups.
    (here / "runc").write_text(f'#!/bin/sh\nexec {runc} --rootless=true "$@"\n')
    (here / "runc").chmod(0o755)
    cri = 'plugins."io.containerd.grpc.v1.cri"'
    (here / "containerd.toml").write_text(
        f"version = 2\n[{cri}]\nsandbox_image = '{_IMAGES[1]}'\ndisable_cgroup = true\n"
        "disable_apparmor = true\nrestrict_oom_score_adj = true\n"
        f"[{cri}.cni]\nbin_dir = '{containers}/usr/lib/cni'\nconf_dir = '{here}/cni'\n"
        f"[{cri}.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\n"
        f"[{cri}.containerd.runtimes.runc.options]\nBinaryName = '{here}/runc'\n"
    )
    (here / "kubelet.json").write_text(json.dumps(_KUBELET))
    _write_image(next(containers.glob("**/bin/busybox")))
