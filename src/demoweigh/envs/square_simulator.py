"""robosuite's NutAssemblySquare, stepped without the work that does not move the robot or the nut.

robosuite's own controller computes every goal and torque. What is left out: sensors and history buffers
updated at each of the 25 physics steps, eight Jacobians where one will do, a gripper command recomputed
though it is constant, a model rebuilt at every reset, and 36 contacts of the unused round nut.
"""

import logging
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from demoweigh.errors import import_extra

ARM = slice(0, 7)
FINGERS = slice(7, 9)


def import_robosuite() -> ModuleType:
    """robosuite announces optional parts that Square never uses, at import and at every model load."""
    logging.getLogger("robosuite_logs").addFilter(_is_error)
    return import_extra("robosuite", "square")


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


def plain_square(**options: Any) -> Any:
    """robosuite's task as it comes: a Panda under operational-space control at 20 Hz, with no cameras."""
    return import_robosuite().make(
        "NutAssemblySquare", robots="Panda", has_offscreen_renderer=False, use_camera_obs=False, **options
    )


def seeded_reset(task: Any, seed: int) -> Any:
    """robosuite draws from NumPy's global generator, which is put back afterwards."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        return task.reset()
    finally:
        np.random.set_state(state)  # noqa: NPY002


class SquareSimulator:
    def __init__(self) -> None:
        self.task = plain_square(hard_reset=False)
        self.mujoco = import_extra("mujoco", "square")
        self.model, self.data = self.task.sim.model._model, self.task.sim.data._data
        self._robot = self.task.robots[0]
        self.site = self._robot.eef_site_id["right"]
        self.hand = self.model.body(self._robot.robot_model.eef_name["right"]).id
        self.nut = self.task.obj_body_id["SquareNut"]
        self._substeps = int(self.task.control_timestep / self.task.model_timestep)
        self._jacobian = np.zeros((6, self.model.nv))
        self._inertia = np.zeros((self.model.nv, self.model.nv))
        self.model.opt.disableflags |= int(self.mujoco.mjtDisableBit.mjDSBL_SENSOR)
        self._park_round_nut()

    def reset(self, seed: int) -> None:
        seeded_reset(self.task, seed)
        self._arm, self._gripper = self._robot.part_controllers.values()
        self._share_state()

    def step(self, action: np.ndarray) -> bool:
        """Advance one control step, and say whether the nut is on its peg."""
        model, data, arm, mujoco = self.model, self.data, self._arm, self.mujoco
        torques, velocities = data.ctrl[ARM], data.qvel
        linear, angular, arm_columns = self._jacobian[:3], self._jacobian[3:], self._jacobian[:, ARM]
        inertia, arm_block, sparse_inertia = self._inertia, self._inertia[ARM, ARM], data.qM
        for substep in range(self._substeps):
            mujoco.mj_step1(model, data)
            if arm.new_update:  # false just after a reset, when the controller has read the state itself
                mujoco.mj_jacSite(model, data, linear, angular, self.site)
                mujoco.mj_fullM(model, inertia, sparse_inertia)
                arm.J_full[:] = arm_columns
                arm.mass_matrix[:] = arm_block
                arm.ref_pos_vel, arm.ref_ori_vel = linear.dot(velocities), angular.dot(velocities)
                arm.new_update = False
            if substep == 0:
                self._robot.composite_controller.set_goal(action)
                data.ctrl[FINGERS] = self._gripper.run_controller()
            torques[:] = arm.run_controller()  # MuJoCo clamps them to the actuators' range
            mujoco.mj_step2(model, data)
        return bool(self.task._check_success())

    def _share_state(self) -> None:
        """Give the new episode's controller views of MuJoCo's arrays, in place of copies made every step."""
        arm, data, still = self._arm, self.data, np.zeros(3)
        arm.ref_pos, arm.ref_ori_mat = data.site_xpos[self.site], data.site_xmat[self.site].reshape(3, 3)
        arm.joint_pos, arm.joint_vel, arm.qvel_index = data.qpos[ARM], data.qvel[ARM], ARM
        arm.J_pos, arm.J_ori = arm.J_full[:3], arm.J_full[3:]
        fixed_base = {"get_site_xvelp": lambda _: still, "get_site_xvelr": lambda _: still}
        arm.sim = SimpleNamespace(data=SimpleNamespace(qfrc_bias=data.qfrc_bias, **fixed_base))

    def _park_round_nut(self) -> None:
        """robosuite drops it on the floor 14 m away. Without contacts it falls on, disturbing nothing."""
        geoms, body = self.task.obj_geom_id["RoundNut"], self.task.obj_body_id["RoundNut"]
        self.model.geom_contype[geoms] = self.model.geom_conaffinity[geoms] = 0
        self.model.body_contype[body] = self.model.body_conaffinity[body] = 0
