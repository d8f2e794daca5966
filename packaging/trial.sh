#!/usr/bin/env bash
# Installs, uses, upgrades and removes both packages, with the commands of the manual.
# .ci/packages runs it in a Debian that is then thrown away; never run it on a machine that you keep.
set -euo pipefail
[ "$(systemd-detect-virt --container)" = systemd-nspawn ]
cd /srv/dist

step() { echo "-- $*"; }

fail() {
    journalctl --no-pager --lines 30 --unit weir >&2
    echo "failed: $*" >&2
    exit 1
}
set -o errtrace
trap 'fail "line $LINENO: $BASH_COMMAND"' ERR

not() { ! "$@"; }

# block PAGE TEXT: the first block of code that has this text.
block() {
    awk -v text="$2" '
        /^```/ && within && index(code, text) { printf "%s", code; found = 1; exit }
        /^```/ { within = !within; code = ""; next }
        { code = code $0 "\n" }
        END { exit !found }' "/srv/$1"
}

# follow PAGE TEXT: runs such a block as someone who may use sudo. What it says is left in /tmp/said.
follow() {
    local commands
    commands=$(block "$@")
    runuser -u pi -- bash -eo pipefail -c "$commands" >/tmp/said 2>&1 || {
        cat /tmp/said >&2
        return 1
    }
}

soon() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.3
    done
}

unit() { systemctl show --value --property "$1" weir; }
has() { [ "$(unit "$1")" = "$2" ]; }
is_running_anew() { has ActiveState active && ! has MainPID "$1"; }
prints() { [[ $("${@:2}" 2>&1) == *"$1"* ]]; }
has_alert() { prints "lab reached 36.5 °C after ac-1 failed" weir alerts list; }
is_online() { weir status --check >/dev/null 2>&1; }

# is_installed_in PREFIX
is_installed_in() {
    grep -q "sudo systemctl enable --now weir" /tmp/said
    has ActiveState inactive
    has UnitFileState disabled
    [ "$(command -v weir)" = "$1/bin/weir" ]
    ls "$1"/share/{man/man1/weir{,-alerts-list}.1.gz,zsh/*/_weir,fish/*/weir.fish} \
        "$1"/share/doc/weir/{LICENSE-MIT,docs/asyncapi.yaml} \
        "$(sed -n 's/^#:schema //p' /etc/weir/weir.toml)" >/dev/null
    grep -q "^wasmtime v" "$1/share/doc/weir/THIRD-PARTY"
    prints _weir bash -c ". $1/share/bash-completion/completions/weir && complete -p weir"
    # It only warns of a key that it does not know.
    systemd-analyze verify --man=no weir.service 2>&1 | diff /dev/null -
    runuser -u pi -- weir demo >/tmp/said
    grep -q "1 alert raised, 1 false alarm prevented" /tmp/said
}

raises_the_first_alert() {
    soon is_online
    mosquitto_sub -t 'weir/main/active/#' -C 1 -W 60 >/tmp/heard &
    follow README.md "mosquitto_pub -t weir/main/in/lab"
    wait $!
    grep -q "lab reached 36.5" /tmp/heard
    follow install.md "alerts list"
    grep -q "lab reached 36.5" /tmp/said
    [ "$(stat -c %U "/proc/$(unit MainPID)")" = weir ]
    [ "$(stat -c %U:%a /var/lib/weir)" = weir:700 ]
    ls /var/cache/weir/*.cwasm >/dev/null
}

# is_upgraded_by COMMAND…
is_upgraded_by() {
    local before
    before=$(unit MainPID)
    echo "# edited" >>/etc/weir/weir.toml
    "$@"
    is_running_anew "$before"
    grep -q "# edited" /etc/weir/weir.toml
    has_alert
}

is_removed_from() {
    has ActiveState inactive
    [ -z "$(find "$1" /etc/systemd /var/cache -xdev \( -name 'weir*' -o -name _weir \))" ]
    ls /etc/weir/weir.toml /var/lib/weir/history.redb >/dev/null
}

useradd --create-home pi
echo "pi ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/pi
echo "127.0.0.1 localhost $HOSTNAME" >/etc/hosts
echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes
chown -R pi .
sha256sum --check --strict SHA256SUMS

step "The Debian package"
follow install.md "apt install ./weir"
is_installed_in /usr
systemd-analyze security --offline=true --threshold=20 /usr/lib/systemd/system/weir.service | tail -n 1

step "The default configuration, and its examples"
weir check
mkdir /tmp/examples
install -m 600 <(echo secret) /tmp/examples/mqtt-password
# Weir uses a broker or is one, so each of the two is tried with all the other examples.
for other in mqtt broker; do
    sed -E "/^#\[$other\]/,/^$/d; s/^#([[a-z])/\1/" /etc/weir/weir.toml >/tmp/examples/weir.toml
    weir check /tmp/examples 2>&1 | diff - <(echo "/tmp/examples is fine: 1 rule, 0 filters, 1 source")
done

step "The service"
follow install.md "enable --now"
diff /etc/weir/overheat.toml <(block README.md "[rules.overheat]")
raises_the_first_alert
[ "$(unit WatchdogTimestampMonotonic)" != 0 ]

step "A reload takes up a good file, and fails on a bad one"
pid=$(unit MainPID)
printf '[rules.smoke]\nmatch = "smoke"\nalert = {}\n' >/etc/weir/smoke.toml
follow install.md "systemctl reload"
soon prints rules/smoke weir config get
echo "[rules" >/etc/weir/smoke.toml
not systemctl reload weir 2>/dev/null
has MainPID "$pid"

step "A wrong configuration is not tried again, and a crash is"
not systemctl restart weir 2>/dev/null
has ExecMainStatus 2
has ActiveState failed
rm /etc/weir/smoke.toml
systemctl start weir
pid=$(unit MainPID)
kill -KILL "$pid"
soon is_running_anew "$pid"
has_alert

step "Upgrading and removing"
is_upgraded_by dpkg --install weir_*.deb >/dev/null
systemctl stop weir
has Result success
has_alert
dpkg --install weir_*.deb >/dev/null
has ActiveState inactive
systemctl start weir
follow install.md "apt remove"
is_removed_from /usr
rm /etc/weir/overheat.toml
follow install.md "apt purge"
[ ! -e /etc/weir ]
[ ! -e /var/lib/weir ]
userdel weir
hash -r

step "The tarball, beside Mosquitto"
systemctl start mosquitto
follow install.md "tar -xzf"
is_installed_in /usr/local
follow install.md "[mqtt]" <<<secret
follow install.md "enable --now"
raises_the_first_alert
is_upgraded_by follow install.md "tar -xzf"
follow install.md "install.sh --remove"
is_removed_from /usr/local

step "Both packages work"
