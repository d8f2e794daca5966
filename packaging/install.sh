#!/bin/sh
# Installs or upgrades Weir in /usr/local, from the unpacked tarball that this script is in.
set -eu
umask 022
cd "$(dirname "$0")"

fail() {
    echo "error: $*" >&2
    exit 1
}

has_systemd() { [ -d /run/systemd/system ]; }

remove_manual() {
    rm -rf /usr/local/share/doc/weir
    rm -f /usr/local/share/man/man1/weir.1.gz /usr/local/share/man/man1/weir-*.1.gz
}

add() {
    bin/weir --version >/dev/null || fail "this build does not run on this machine ($(uname -m))"
    getent group weir >/dev/null || groupadd --system weir
    getent passwd weir >/dev/null ||
        useradd --system --gid weir --home-dir /var/lib/weir --shell /usr/sbin/nologin weir
    [ -e /var/lib/weir ] || install -d -m 700 -o weir -g weir /var/lib/weir
    [ -e /etc/weir ] || install -D -m 644 etc/weir/weir.toml /etc/weir/weir.toml

    remove_manual
    find lib share -type f -exec install -D -m 644 {} /usr/local/{} \;
    install -D -m 755 bin/weir /usr/local/bin/weir

    if ! has_systemd; then
        echo "Weir is installed. Without systemd, have your init system run this as the user weir:"
        echo "  /usr/local/bin/weir run --config /etc/weir --data /var/lib/weir"
        return
    fi
    systemctl daemon-reload
    if systemctl --quiet is-active weir; then
        systemctl restart weir
        echo "Weir is upgraded, and has been restarted."
    else
        # It is not started: its broker could take port 1883 from another.
        cat <<'END'
@NEXT_STEPS@
END
    fi
}

remove() {
    [ -e /usr/local/bin/weir ] || fail "Weir is not installed in /usr/local"
    if has_systemd; then systemctl --quiet disable --now weir; fi
    remove_manual
    find bin lib share -type f -exec rm -f /usr/local/{} \;
    rm -rf /var/cache/weir
    if has_systemd; then systemctl daemon-reload; fi
    echo "Weir is removed. /etc/weir, /var/lib/weir and the user weir are kept."
}

case $* in
"") action=add ;;
--remove) action=remove ;;
*) fail "usage: install.sh [--remove]" ;;
esac
[ "$(id -u)" = 0 ] || fail "run this as root, or use bin/weir where it is"
[ "$action" = remove ] || [ ! -e /usr/bin/weir ] || fail "a package has installed /usr/bin/weir; remove that first"
"$action"
