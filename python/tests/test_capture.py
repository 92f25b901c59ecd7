import json
import pickle
import re
import signal
import sys
from pathlib import Path

import ai2thor
import ai2thor.platform
import numpy as np
import pytest
import stand_in
from stand_in import BLUE, GREEN, MAGENTA, RED, WHITE, ActionFailedError, BoxRoom, Unity
from support import ROOT, need_opengl, run_python, shared_data

import furnmove
from furnmove.capture._command import main

NORTH, EAST, SOUTH, WEST = range(4)
NOTHING, FLOOR, WALL, _, FURNITURE = range(5)
DEN, CLOSET, PANTRY = "FloorPlan201", "FloorPlan202", "FloorPlan203"
ROOMS = {
    f"{DEN}_physics": lambda: BoxRoom(12, 10),
    f"{CLOSET}_physics": lambda: BoxRoom(2, 1),
    f"{PANTRY}_physics": lambda: BoxRoom(1, 1),
}


class Saved:
    """A captured room, read as docs/capture.md says."""

    def __init__(self, path):
        self.path, self.scene = Path(path), json.loads(Path(path).read_text())
        self.arrays = dict(np.load(self.path.with_name(self.scene["views"])))

    def view(self, x, z, heading):
        origin = self.scene["origin"]
        pose = [(origin["z_max"] - z) / 0.25, (x - origin["x_min"]) / 0.25, heading]
        (index,) = np.flatnonzero((self.arrays["poses"] == pose).all(1))
        return [self.arrays[name][index] for name in ("color", "depth", "class")]


def millimetres(pixel_row, *, down=None, ahead=None):
    """Along the camera's axis, to a level surface so many metres down, or an upright one so many ahead."""
    above_axis = np.arctan((41.5 - pixel_row) / 42)
    below_level = np.radians(30) - above_axis
    return 1000 * np.cos(above_axis) * (down / np.sin(below_level) if down else ahead / np.cos(below_level))


def shows(color, paint):
    return (color == paint).all(-1)


def files(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def unity(monkeypatch):
    unity = Unity(ROOMS)
    stand_in.install(unity, monkeypatch.setattr)
    return unity


def at_teleport(unity, number, happen):
    unity.before = lambda action: action == "TeleportFull" and unity.actions.count(action) == number and happen()


def raising(error):
    def happen(*_, **__):
        raise error

    return happen


@pytest.fixture(scope="module")
def den(tmp_path_factory):
    folder = tmp_path_factory.mktemp("den")
    with pytest.MonkeyPatch.context() as patch:
        stand_in.install(Unity(ROOMS), patch.setattr)
        assert main([DEN, "--out", str(folder)]) == 0
    return Saved(folder / f"{DEN}.json")


def test_every_reachable_position_has_four_views_in_the_stored_form(den):
    assert (den.scene["version"], den.scene["name"], den.scene["views"]) == (2, DEN, f"{DEN}.views.npz")
    assert {name: (array.shape, array.dtype) for name, array in den.arrays.items()} == {
        "poses": ((480, 3), np.int32),
        "color": ((480, 84, 84, 3), np.uint8),
        "depth": ((480, 84, 84), np.uint16),
        "class": ((480, 84, 84), np.uint8),
    }
    assert "".join(den.scene["agent_free"]).count(".") == 120
    assert all(den.view(x, z, heading) for x, z in BoxRoom(12, 10).points for heading in range(4))


def test_views_face_the_compass_points_and_are_not_mirrored(den):
    for heading, paint in [(NORTH, RED), (EAST, GREEN), (SOUTH, BLUE)]:
        assert shows(den.view(2.5, 0.5, heading)[0], paint)[10, 42]
    color = den.view(2.75, 0.5, NORTH)[0]
    assert shows(color, GREEN)[10, 83] and not shows(color, GREEN)[:, :42].any()


def test_depth_is_in_millimetres_along_the_axis(den):
    _, depth, classes = den.view(1.5, 0.5, NORTH)
    assert np.abs(depth[83] - millimetres(83, down=1.576)).max() <= 1
    assert np.abs(depth[10, 30:54] - millimetres(10, ahead=2.5)).max() <= 1
    assert (classes[83, 42], classes[10, 42]) == (FLOOR, WALL)
    _, depth, classes = den.view(1.5, 0.5, WEST)
    assert (depth[0, 42], classes[0, 42]) == (0, NOTHING)


def test_the_rooms_television_is_gone_and_its_things_are_at_rest(den):
    assert not shows(den.arrays["color"], MAGENTA).any()
    boxes = den.scene["boxes"]
    assert "Television" not in {box["kind"] for box in boxes}
    assert max(box["max"][1] for box in boxes if box["kind"] == "Box") == pytest.approx(0.5)
    color, depth, classes = den.view(2.75, -1, EAST)
    # The middle of the box's top.
    assert shows(color, WHITE)[61, 63] and classes[61, 63] == FURNITURE
    assert abs(depth[61, 63] - millimetres(61, down=1.576 - 0.5)) <= 1


def test_a_captured_room_is_pickled_and_played(den):
    env = pickle.loads(pickle.dumps(furnmove.ParallelEnv(scenes=den.path.parent)))
    assert env.scenes == furnmove.load_scenes(den.path)
    assert env.scenes[0].name == DEN and env.reset(seed=0)[0]["agent_0"].std() > 10


def test_the_manuals_example_stores_views():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/capture.md").read_text(encoding="utf-8"), re.DOTALL)
    Path("room.json").write_bytes((ROOT / "tests/fixtures/scene-v1.json").read_bytes())
    exec(example, {"draw": lambda x, z, heading: (np.full((84, 84, 3), 50), np.full((84, 84), 2.0))})
    assert furnmove.load_scenes("room.json") != furnmove.load_scenes(ROOT / "tests/fixtures/scene-v1.json")


def test_a_larger_window_blends_colours_but_not_depths(unity, den, capsys):
    assert main([f"{CLOSET}_physics", "--out", "out", "--size", "252", "--headless"]) == 0
    assert (unity.options["platform"], unity.options["quality"]) == (ai2thor.platform.CloudRendering, "Very Low")
    assert "warning" not in capsys.readouterr().err and not unity.is_running
    large, small = Saved(f"out/{CLOSET}.json").view(0, -1, NORTH), den.view(0, -1, NORTH)
    assert 0 < np.abs(large[0].astype(int) - small[0]).mean() < 3
    assert np.abs(large[1].astype(int) - small[1]).max() <= 1 and np.array_equal(large[2], small[2])


@pytest.mark.parametrize("name", [f"{PANTRY}.json", f"{PANTRY}.views.npz"])
@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_a_users_file_is_replaced_only_by_force(unity, capsys, name, flags):
    Path("out").mkdir()
    furnmove.generate_scenes(1)[0].save(f"out/{name}")
    before = files()
    assert main([CLOSET, PANTRY, "--out", "out", *flags]) == 2
    assert f"{name}: exists already; pass --force" in capsys.readouterr().err
    assert files() == before and not unity.actions
    assert main([PANTRY, "--out", "out", "--force"]) == 0
    assert len(Saved(f"out/{PANTRY}.json").arrays["poses"]) == 4


def test_a_file_that_appears_meanwhile_is_kept(unity):
    at_teleport(unity, 1, lambda: Path(f"out/{PANTRY}.json").write_text("mine"))
    assert main([PANTRY, "--out", "out"]) == 2
    assert files() == {f"{PANTRY}.json": b"mine"}


def test_an_interrupted_capture_keeps_whole_rooms_and_resumes(unity, capsys):
    command = [CLOSET, PANTRY, "--out", "out"]
    at_teleport(unity, 10, raising(KeyboardInterrupt))
    assert main(command) == 130
    assert sorted(files()) == [f"{CLOSET}.json", f"{CLOSET}.views.npz"] and not unity.is_running
    assert main(command) == 2
    assert capsys.readouterr().err.count("--resume") == 2
    assert main([*command, "--resume"]) == 0
    assert unity.actions.count("TeleportFull") == 10 + 4 and len(furnmove.load_scenes("out")) == 2


def test_a_full_disk_leaves_the_earlier_capture(unity, monkeypatch, capsys):
    assert main([PANTRY, "--out", "out"]) == 0
    before = files()
    monkeypatch.setattr(Path, "write_text", raising(OSError(28, "No space left on device")))
    assert main([PANTRY, "--out", "out", "--force"]) == 1
    assert f"{PANTRY}.json: cannot save it: No space left" in capsys.readouterr().err and files() == before


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda unity: raising(ActionFailedError("out of bounds"))(), "TeleportFull failed: out of bounds"),
        (lambda unity: raising(TimeoutError("backend timed out"))(), "backend timed out"),
        (lambda unity: setattr(unity, "camera_offset", 0), "camera is at [0.0, 0.901, -1.0], not [0.0, 1.576, -1.0]"),
        (lambda unity: setattr(unity, "fov", 60), "field of view is 60.0 degrees, not 90"),
        (lambda unity: unity.sensors.pop("depth"), "depth_frame is missing"),
    ],
)
def test_the_engines_faults_are_named_with_the_pose(unity, capsys, fault, message):
    at_teleport(unity, 2, lambda: fault(unity))
    assert main([PANTRY, "--out", "out"]) == 1
    errors = capsys.readouterr().err
    assert f"{PANTRY}: no view from x = 0.0, z = -1.0 at heading 1: " in errors and message in errors
    assert not files() and not unity.is_running


def test_depth_in_other_units_gets_a_warning(unity, capsys):
    unity.depth_unit = 0.5
    assert main([PANTRY, "--out", "out"]) == 0
    assert "puts the floor at a height of 0.79 m" in capsys.readouterr().err


def test_bad_input_is_refused_before_any_room_is_captured(unity, capsys):
    Path("file").touch()
    assert main([PANTRY, "floorplan1", "--out", "out"]) == 2 and main([PANTRY, "--out", "file"]) == 2
    for arguments in (["../room"], [PANTRY, "--size", "83"]):
        with pytest.raises(SystemExit, match="2"):
            main([*arguments, "--out", "out"])
    errors = capsys.readouterr().err
    assert "floorplan1: this AI2-THOR has no such scene" in errors and "file: cannot write into this folder" in errors
    assert "TeleportFull" not in unity.actions


def test_a_missing_or_old_package_says_what_to_install(unity, monkeypatch, capsys):
    monkeypatch.setattr(ai2thor, "__version__", "2.4.0")
    assert main([PANTRY, "--out", "out"]) == 2
    monkeypatch.setitem(sys.modules, "ai2thor", None)
    assert main([PANTRY, "--out", "out"]) == 2
    assert capsys.readouterr().err.count("pip install 'ai2thor>=5,<6'") == 2 and not Path("out").exists()


def test_a_terminated_capture_stops_the_engine():
    script = f"""
import atexit, runpy, signal, stand_in
unity = stand_in.Unity({{"Room": lambda: stand_in.BoxRoom(1, 1)}})
unity.before = lambda action: action == "TeleportFull" and signal.raise_signal({int(signal.SIGTERM)})
stand_in.install(unity)
atexit.register(lambda: print(unity.is_running))
runpy.run_module("furnmove.capture", run_name="__main__")
"""
    result = run_python("-c", script, "Room", "--out", "out")
    assert (result.returncode, result.stdout) == (130, "False\n"), result.stderr


def test_the_house_is_captured_through_opengl():
    house = shared_data("pixels/house.glb")
    need_opengl()
    # Between the sofa and the television.
    result = run_python(ROOT / "python/tests/stand_in_house.py", house, 0.5, -4, 1, -3.5, "House", "--out", "out")
    assert result.returncode == 0 and "floor" not in result.stderr, result.stderr
    assert furnmove.load_scenes("out")[0].name == "House"
    saved = Saved("out/House.json")
    assert len(saved.arrays["poses"]) == 36

    color, depth, classes = saved.view(0.75, -3.5, SOUTH)
    assert np.abs(depth[83] - millimetres(83, down=1.576)).max() <= 2 and (classes[83] == FLOOR).all()
    # The wall at z = -5.5, where the television hung.
    assert classes[30, 42] == WALL and abs(depth[30, 42] - millimetres(30, ahead=2.0)) <= 10
    assert len(np.unique(color.reshape(-1, 3), axis=0)) > 200, "it is textured"
    # At eye level, only the air conditioner in the south-west corner is furniture.
    columns = np.flatnonzero(saved.view(0.5, -4, WEST)[2][17] == FURNITURE)
    assert columns.size > 0 and columns.max() < 30
