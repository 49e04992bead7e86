"""What PedPy makes of exported trajectories. It runs in PedPy's own venv, and reads its questions from stdin."""

import json
import sys
from pathlib import Path

import numpy as np
import pedpy


def measured(path, line, area, period_s):
    crowd = pedpy.load_trajectory(trajectory_file=Path(path))
    line, area = pedpy.MeasurementLine(line), pedpy.MeasurementArea(area)
    crossed_s = pedpy.compute_n_t(traj_data=crowd, measurement_line=line)[1].frame / crowd.frame_rate
    first_s, last_s = np.quantile(crossed_s, [0.1, 0.9])
    density = pedpy.compute_classic_density(traj_data=crowd, measurement_area=area)
    own_speed = pedpy.compute_individual_speed(
        traj_data=crowd, frame_step=1, speed_calculation=pedpy.SpeedCalculation.BORDER_SINGLE_SIDED
    )
    speed = pedpy.compute_mean_speed_per_frame(traj_data=crowd, individual_speed=own_speed, measurement_area=area)
    frames = density.merge(speed, on="frame")
    frames = frames[(frames.frame / crowd.frame_rate).between(*period_s)]
    return {
        "people": len(crossed_s),
        "flow_per_s": 0.8 * len(crossed_s) / (last_s - first_s),
        "density": frames.density.mean(),
        "peak_density": frames.density.max(),
        "speed_mps": np.average(frames.speed, weights=frames.density),
    }


if __name__ == "__main__":
    json.dump({name: measured(**question) for name, question in json.load(sys.stdin).items()}, sys.stdout)
