#!/bin/sh
# Installs what is missing on Debian or Ubuntu: QGIS from the distribution, and a venv on top of its Python.
set -eu
venv=$1
shift # the rest are further packages to install
python=/usr/bin/python3 # the only Python that the distribution's QGIS is built for

need() {
    missing=
    for package; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing"
    if [ "$(id -u)" = 0 ]; then sudo=; else sudo=sudo; fi
    $sudo apt-get update -qq
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

if ! command -v apt-get >/dev/null; then
    echo "This set-up needs Debian or Ubuntu. Elsewhere, see docs/install.md." >&2
    exit 1
fi
need qgis python3-qgis qgis-providers python3-numpy python3-scipy python3-networkx python3-venv \
    ca-certificates fonts-dejavu-core \
    ffmpeg python3-moderngl libegl1 libgl1 libgl1-mesa-dri "$@" # the last line is for films
[ -x "$venv/bin/python" ] || $python -m venv --system-site-packages "$venv"

# Shapely must use QGIS's GEOS. Its wheel brings another, and crashes QGIS.
usable='import pathlib, shapely as s, sys
sys.exit(s.__version__ < "2" or any(pathlib.Path(s.__file__).parents[1].glob("[sS]hapely.libs")))'
has_shapely() { "$venv/bin/python" -c "$usable" 2>/dev/null; }
if ! has_shapely && apt-cache show python3-shapely 2>/dev/null | grep -q '^Version: [2-9]'; then
    need python3-shapely
fi
if ! has_shapely; then
    need gcc libc6-dev python3-dev libgeos-dev
    echo "Building shapely on the system's GEOS"
    "$venv/bin/python" -m pip install -q --ignore-installed --no-deps --no-binary shapely 'shapely>=2,<2.2'
fi
