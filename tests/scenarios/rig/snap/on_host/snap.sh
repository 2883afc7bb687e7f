#!/bin/bash -e
# snapd's command, as far as k8sd and we use it.
changes=/run/snap-changes
for word in "${@:2}"; do [[ $word = -* ]] || units+=" snap.$word"; done
case "$*" in
    changes*) cat $changes ;;
    start*) systemctl enable --now $units ;;
    restart*) systemctl restart $units ;;
    stop*--no-wait*)  # It goes on, whatever becomes of k8sd.
        echo "7 Doing today Running service command" > $changes
        systemd-run sh -c "sleep 2; systemctl disable --now $units; sed -i s/Doing/Done/ $changes" ;;
    stop*) systemctl disable --now $units ;;
    *) exit 1 ;;
esac
