#!/bin/sh
# The simulators that the benchmark measures against, in a venv of their own. Where JuPedSim has no wheel, it is built.
set -eu
[ -x "$1/bin/python" ] || /usr/bin/python3 -m venv "$1"
"$1/bin/python" -m pip install -q 'numpy>=2.2,<3' 'shapely>=2,<3' deprecated pyrvo==0.4.3 eclipse-sumo==1.29.0.1
"$1/bin/python" -m pip install -q --no-deps jupedsim==1.4.2 # the rest of what it asks for is its viewer's
