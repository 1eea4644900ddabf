#!/busybox sh
# shellcheck shell=dash
# The first process of a test guest. It roots itself in an overlay of the tree
# and runs /job/run.
set -e
/busybox mkdir /bin /tree /scratch /new
/busybox --install -s /bin
export PATH=/usr/sbin:/usr/bin:/bin

for module in /*.ko*; do
	insmod "$module"
done

share() {
	mkdir -p "$2"
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

share tree /tree ro,cache=loose
mount -t tmpfs scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/tree,upperdir=/scratch/upper,workdir=/scratch/work root /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs dev /new/dev
mount -t tmpfs run /new/run
mount -t tmpfs tmp /new/tmp
mkdir /new/tree
mount --move /tree /new/tree
share source /new/source ro,cache=loose
share job /new/job cache=mmap

# The kernel runs modprobe in its own root, so that has to be the tree as well.
exec switch_root /new /bin/sh -c 'sh /job/run; echo $? >/job/status; busybox poweroff -f'
