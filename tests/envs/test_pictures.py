import io
import itertools
import os
import subprocess
import sys
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import ludi_envs
from ludi_envs.bistrio import viewer as dice_viewer
from ludi_envs.bistrio.constants import COLOURS
from ludi_envs.bistrio.shapes import patterns
from ludi_envs.drawing import window
from ludi_envs.drawing.colours import PAPER
from ludi_envs.drawing.picture import SURFACE_SIDE
from ludi_envs.drawing.raster import paint
from ludi_envs.drawing.scene import Group, Scene, disc
from ludi_envs.drawing.svg import to_svg
from ludi_envs.race import viewer as race_viewer
from ludi_envs.race.constants import VARIANTS
from ludi_envs.race.figures import tile_shapes

GAMES = [
    ("Bistrio", {"players": 1, "rounds": 2}),
    ("Bistrio", {"players": 8, "variant": "set_aside", "rounds": 1}),
    ("Bistrio", {"players": 3, "variant": "four_rolls", "runs": "purist", "target": 20}),
    ("PictoRace", {"players": 1, "max_turns": 4}),
    ("PictoRace", {"players": 6, "variant": "small", "stages": 6, "max_turns": 1}),
    ("PictoRace", {"variant": "jungle_easy", "slides": 100_000, "max_turns": 2}),
    ("PictoRace", {"players": 3, "variant": "jungle_hard", "slides": 1, "max_turns": 2}),
]


def random_states(game):
    rng = np.random.default_rng(0)
    states = [game.start(rng)]
    while game.shares(states[-1]) is None:
        states.append(game.play(states[-1], rng.choice(np.flatnonzero(game.mask(states[-1]))), rng))
    return states


@pytest.mark.parametrize(("name", "options"), GAMES)
def test_frames_keep_one_even_size_and_follow_the_game(name, options):
    game = ludi_envs.make_game(name, **options)
    states = random_states(game)
    frames = [game.picture(state) for state in [*states[:3], *states[3:][-2:]]]
    [(height, width, channels)] = {frame.shape for frame in frames}
    assert (height % 2, width % 2, channels, frames[0].dtype) == (0, 0, 3, np.uint8)
    assert len({frame.tobytes() for frame in frames}) == len(frames)
    assert np.array_equal(frames[0], game.picture(states[0]))


def test_every_layout_fits_the_surface_and_keeps_its_lines(monkeypatch):
    game = ludi_envs.make_game("Bistrio")
    state, half = game.start_deal(0), dice_viewer.DIE_SIDE / 2
    for pattern in patterns():
        layout = [*pattern.cells, *[None] * 9][:9]
        monkeypatch.setattr(type(game.scoring), "best_layout", lambda *_, layout=layout: layout)
        centres, lines, _ = dice_viewer.arrange(game, state)
        assert all(half < x < SURFACE_SIDE - half for x, _ in centres)
        assert all(85 + half < y < SURFACE_SIDE - half for _, y in centres)
        for first, second in itertools.combinations(centres, 2):
            assert np.abs(np.subtract(first, second)).max() > 2 * half
        ends = [{centres[line[0]], centres[line[2]]} for line in pattern.lines]
        assert sorted(map(sorted, lines)) == sorted(map(sorted, ends))


def without_colour(shapes):
    def bleach(shape):
        if isinstance(shape, Group):
            return shape._replace(shapes=without_colour(shape.shapes))
        return shape._replace(
            **{f: "" for f in ("fill", "outline", "colour") if f in shape._fields}
        )

    return repr([bleach(shape) for shape in shapes])


def test_colour_is_never_the_only_cue():
    dice = [dice_viewer.die_shapes(colour, face) for colour in COLOURS for face in range(1, 7)]
    assert len(set(map(without_colour, dice))) == 18
    for variant in VARIANTS.values():
        tiles = [*variant.pictures, "*"]
        assert len({without_colour(tile_shapes(variant, tile)) for tile in tiles}) == len(tiles)


def test_each_part_of_a_race_position_shows():
    game = ludi_envs.make_game("PictoRace", variant="small", players=6, slides=5)
    position = game.dump(random_states(game)[6])
    crowded = {**position, "pawns": [position["stages"][0]] * 6}
    changes = [
        {},
        {"pawns": position["pawns"]},
        {"visited": [[1], [], [], [], [], []]},
        {"tokens": [5, 5, 5, 5, 5, 4]},
        {"stages": position["stages"][::-1]},
        {"to_move": 3},
    ]
    frames = {game.picture(game.load(crowded | change)).tobytes() for change in changes}
    assert len(frames) == len(changes)


def test_a_slide_is_animated_from_where_the_tile_lay():
    game = ludi_envs.make_game("PictoRace", players=1)
    before = random_states(game)[1]
    action = int(np.flatnonzero(game.mask(before))[-1])
    after = game.play(before, action, np.random.default_rng(0))
    surface = race_viewer.picture(game, after, ["a"], (before, action)).surface
    moved, frame = [shape for shape in surface.shapes if getattr(shape, "came_from", None)]
    [arrow] = [shape for shape in surface.shapes if getattr(shape, "is_new", False)]
    assert (frame.x, frame.y, arrow.x, arrow.y) == (moved.x, moved.y, *moved.came_from)
    assert moved.came_from == race_viewer.centre(game, *divmod((action - 64) // 4, 8))


def test_a_disc_is_painted_without_a_seam():
    for radius in np.arange(10, 14, 0.17):
        image = np.array(paint(Scene(40, 40, [disc(20, 20, radius, "#000000")]), PAPER))
        assert not image[15:25, 15:25].any()


def test_names_stay_text_in_svg():
    game, name = ludi_envs.make_game("Bistrio", players=1), '<i a="&">'
    [card] = dice_viewer.picture(game, game.start_deal(0), [name]).cards
    svg = ElementTree.fromstring(to_svg(card))
    assert name in svg.itertext()
    assert svg.get("aria-label") == f"{name}: 0 points, to move"


@pytest.mark.parametrize("env_id", ["Bistrio-v0", "PictoRace-v0"])
@pytest.mark.slow
def test_record_video(env_id, tmp_path):
    short = {"rounds": 2} if env_id == "Bistrio-v0" else {"max_turns": 2}
    env = gym.make(f"ludi_envs:{env_id}", render_mode="rgb_array", **short)
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    _, info = env.reset(seed=0)
    is_over = False
    while not is_over:
        _, _, is_over, _, info = env.step(int(info["action_mask"].argmax()))
    env.close()
    [video] = (tmp_path / "videos").glob("*.mp4")
    assert video.stat().st_size > 10_000


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
@pytest.mark.slow
def test_with_no_screen_human_mode_is_silent_and_libraries_load_late():
    script = """
import os, sys, gymnasium as gym
env = gym.make("ludi_envs:Bistrio-v0", render_mode="rgb_array")
env.reset(seed=0)
assert not {"PIL", "pygame"} & set(sys.modules)
env = gym.make("ludi_envs:Bistrio-v0", render_mode="human")
env.reset(seed=0), env.step(0), env.render(), env.close()
assert "pygame" not in sys.modules
os.environ["DISPLAY"] = "no display has this name"
env = gym.make("ludi_envs:Bistrio-v0", render_mode="human")
env.reset(seed=0), env.close()
"""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    bare = {name: value for name, value in os.environ.items() if name not in screens}
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], env=bare, capture_output=True, text=True
    )
    noise = [line for line in done.stderr.splitlines() if "compiling" not in line]
    assert (done.returncode, done.stdout, noise) == (0, "", [])


def test_windows_show_their_own_frames_and_close_one_by_one(monkeypatch):
    monkeypatch.setattr(window, "_UNSEEN_DRIVERS", ())  # take SDL's dummy for a screen
    first, second = window.Window("first"), window.Window("second")
    frame = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
    first.show(frame, 1000)
    second.show(frame[::-1], 1000)
    pygame = window._pygame()
    assert np.array_equal(
        pygame.surfarray.array3d(first._window.get_surface()), frame.swapaxes(0, 1)
    )
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=first._window))
    for shown in (second, first, first):
        shown.show(frame, 1000)
    assert first._window is None
    assert second._window is not None
    second.close()


def test_a_window_opens_under_plain_pygame(monkeypatch):
    monkeypatch.setattr(window, "_UNSEEN_DRIVERS", ())
    pygame, shown = window._pygame(), window.Window("plain")
    monkeypatch.delattr(pygame, "Window")
    frame = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
    shown.show(frame, 1000)
    seen = pygame.surfarray.array3d(pygame.display.get_surface())
    assert np.array_equal(seen, frame.swapaxes(0, 1))
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=None))
    shown.show(frame, 1000)
    assert shown._window is None


def test_a_padlock_hides_no_pip():
    def middle(*die):
        scene = Scene(100, 100, [Group(50, 50, dice_viewer.die_shapes(*die))])
        return np.array(paint(scene, PAPER))

    for colour in COLOURS:
        pips = (middle(colour, 6) != middle(colour, 1)).any(axis=2)
        padlock = (middle(colour, 6, True) != middle(colour, 6)).any(axis=2)
        assert padlock.any()
        assert not (pips & padlock).any()


def test_a_square_is_named_whatever_it_pays():
    game = ludi_envs.make_game("Bistrio", full_square_points=30, hollow_square_points=25)
    picture = dice_viewer.picture(game, game.load({"dice": [1] * 9}), ["a", "b"])
    assert picture.surface.description.endswith("30 points, the full square")


def test_a_notebook_gets_the_picture_and_a_terminal_the_text():
    game = ludi_envs.make_game("PictoRace", fixed_stages=True)
    shown = game.show(state := game.start_deal(0))
    assert np.array_equal(Image.open(io.BytesIO(shown._repr_png_())), game.picture(state))
    assert repr(shown) == game.text(state)
    assert "cannot be slid" in repr(shown)
