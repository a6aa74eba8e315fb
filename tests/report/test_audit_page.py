"""report.html, used in a real browser."""

import io
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import demoweigh
from benchmarks.browser import PROGRAM, chromium
from demoweigh.data.labels import read_labels
from demoweigh.formats.footage import Video
from demoweigh.report.audit_commands import next_command
from tests.audited_sets import BROKEN, EPISODES, FPS, GAP, IDLE, STEPS, reaches, with_episodes

pytestmark = pytest.mark.skipif(PROGRAM is None, reason="there is no Chromium on the PATH")
expect.set_options(timeout=15_000)
HOSTILE = "=</script><img id=planted src=x> \"'&amp; {{7*7}} <!--"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens an audit folder's report. It may raise no error, and ask for nothing but local files."""
    context = browser.new_context(viewport={"width": 1300, "height": 900}, offline=True)
    page, trouble = context.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda note: "Content Security Policy" in note.text and trouble.append(note.text))
    page.on(
        "request", lambda asked: asked.url.startswith(("file:", "data:", "blob:")) or trouble.append(asked)
    )

    def open_report(folder):
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector(".chart")
        return page

    yield open_report
    context.close()
    assert not trouble


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return demoweigh.audit(reaches(), out=tmp_path_factory.mktemp("page") / "audit")


def listed(page):
    return page.locator(".row .id").all_inner_texts()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_first_screen_has_the_verdict_the_counts_and_the_command_at_any_width(visit, audit):
    page = visit(audit.folder)
    for width in (1300, 800, 360):
        page.set_viewport_size({"width": width, "height": 700})
        for part in ("h1", ".counts", ".summary code"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".count b").all_inner_texts() == [str(count) for count in audit.counts.values()]
    page.locator(".summary code").click()
    assert page.evaluate("getSelection().toString()").strip() == next_command(audit, audit.request).text


def test_text_has_enough_contrast_in_light_and_dark(visit, audit):
    page = visit(audit.folder)

    def luminance(name):
        colour = page.evaluate(
            "name => (document.head.style.color = `var(--${name})`, getComputedStyle(document.head).color)",
            name,
        )
        return ((np.array(colour[4:-1].split(","), float) / 255 + 0.055) / 1.055) ** 2.4 @ [
            0.2126,
            0.7152,
            0.0722,
        ]

    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds = np.array([luminance(name) for name in ("page", "card")]) + 0.05
        inks = (
            np.array([luminance(n) for n in ("ink", "soft", "accent", "keep", "trim", "review", "drop")])
            + 0.05
        )
        ratios = np.divide.outer(grounds, inks) if scheme == "light" else np.divide.outer(inks, grounds)
        assert ratios.min() >= 4.5


def test_the_list_starts_with_the_worst_and_can_be_sorted_and_filtered(visit, audit):
    page = visit(audit.folder)
    assert listed(page)[:2] == [str(BROKEN), str(IDLE)]
    page.click("[data-sort=position]")
    page.click("[data-sort=position]")
    assert listed(page) == list(audit.dataset.ids[::-1])
    page.select_option("#only", "non finite")
    assert listed(page) == [str(BROKEN)]
    page.select_option("#only", "")
    page.click(".count.keep")
    assert len(listed(page)) == audit.counts["keep"]
    page.fill("#search", "1")
    assert listed(page) == ["11", "10", "1"]
    expect(page.locator("#detail h2")).to_have_text("Episode 1")
    page.fill("#search", "no such words")
    expect(page.locator("#shown")).to_have_text(f"0 of {EPISODES} episodes")


def test_an_episode_opens_at_its_fault_and_the_charts_read_the_real_values(visit, audit):
    page = visit(audit.folder)
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", str(GAP[0]))
    assert page.locator(".label").all_inner_texts()[:2] == ["Step weight\n0", "action[0]\naction missing"]
    plot, flagged = (page.locator(part).first.bounding_box() for part in (".plot", ".plot i.fault"))
    assert (flagged["x"] - plot["x"]) / plot["width"] == pytest.approx(GAP[0] / STEPS, abs=0.002)
    assert page.locator(".band").first.bounding_box()["height"] > 30
    page.get_by_role("slider").focus()
    press(page, "Shift+ArrowRight", "ArrowLeft")
    episode, step = audit.dataset.episodes[BROKEN], GAP[0] + 9
    readings = [float(text.split()[-1]) for text in page.locator(".label span").all_inner_texts()]
    weight = audit.weights.by_episode()[episode.id][step]
    assert readings == pytest.approx([weight, *episode.actions[step], *episode.states[step]], abs=0.011)


def test_of_many_signals_the_named_and_the_straying_come_first(visit, audit, tmp_path):
    values = np.random.default_rng(0).normal(size=(EPISODES, STEPS, 30))
    values[BROKEN, :, 17] += 5
    dataset = demoweigh.Dataset.from_arrays(values, values)
    joints = replace(dataset.state, names=tuple(f"joint_{n}" for n in range(30)))
    episodes, broken = list(audit.episodes), audit.episodes[BROKEN]
    episodes[BROKEN] = replace(
        broken, findings=(replace(broken.findings[0], message="Odd in state joint_21."),)
    )
    wide = replace(audit, dataset=replace(dataset, state=joints, action=joints), episodes=tuple(episodes))
    page = visit(wide.save(tmp_path / "wide").folder)
    [named] = page.locator(".named .label").all_inner_texts()
    assert named.split()[:2] == ["joint_21", "state"]
    assert page.locator(".label b").all_inner_texts().count("joint_17") == 2
    page.get_by_role("button", name="Show all 60 signals").click()
    expect(page.locator(".chart")).to_have_count(61)


def test_a_state_on_the_map_opens_its_episode_at_that_step(visit, audit):
    page = visit(audit.folder)
    page.locator("#map").scroll_into_view_if_needed()
    x, y = page.locator("#map g path[d^=M]").last.evaluate(
        "p => { const at = p.getPointAtLength(0).matrixTransform(p.getScreenCTM()); return [at.x, at.y]; }"
    )
    page.mouse.move(x, y)
    _, id, _, seconds, _, variance = page.inner_text("#map-note").split()
    step = round(float(seconds) * FPS)
    expected = audit.metrics.steps.other_action_variance[int(id) * STEPS + step]
    assert float(variance) == pytest.approx(expected, rel=0.01)
    page.mouse.click(x, y)
    expect(page.locator("#detail h2")).to_have_text(f"Episode {id}")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", str(step))


def test_hostile_names_stay_text_and_labels_given_by_keyboard_are_read_back(visit, tmp_path):
    dataset = with_episodes(reaches(), lambda p: {"id": f"{HOSTILE}, {p}", "task": f"{HOSTILE} {p % 2}"})
    names = tuple(f"{HOSTILE} {n}" for n in range(3))
    dataset = replace(dataset, name=HOSTILE, action=replace(dataset.action, keys=names, names=names))
    audit = demoweigh.audit(dataset, labels={dataset.ids[0]: 0.75}, out=tmp_path / "<img id=planted> #1")
    page = visit(audit.folder)
    assert page.inner_text("#detail .task") == f"{HOSTILE} {BROKEN % 2}"
    assert page.title().startswith(HOSTILE)
    page.click("[data-sort=position]")
    press(page, "j", "b", "j", "b", "g", "j", "g", "g", "/", "g")
    page = visit(audit.folder)
    assert page.locator("#planted").count() == 0
    with page.expect_download() as download:
        press(page, "s")
    expected = {dataset.ids[0]: 0.75, dataset.ids[1]: 0, dataset.ids[2]: 1}
    assert read_labels(download.value.path(), dataset) == expected
    assert "\"'=" in download.value.path().read_text()


def test_five_thousand_episodes_make_a_small_page_with_few_rows(visit, audit, tmp_path):
    count, rng = 5000, np.random.default_rng(0)
    values = rng.normal(size=(count, 50, 7)).astype(np.float32)
    dataset = demoweigh.Dataset.from_arrays(values, values)
    unknown = np.full(dataset.steps, np.nan)
    steps = replace(audit.metrics.steps, action_variance=unknown, other_action_variance=unknown)
    large = replace(
        audit,
        dataset=dataset,
        episodes=tuple(
            replace(audit.episodes[BROKEN], id=id, steps=50, score=int(id) / count) for id in dataset.ids
        ),
        metrics=replace(audit.metrics, steps=steps, episodes=audit.metrics.episodes[:1] * count),
        weights=demoweigh.Weights.of(dataset, np.ones(dataset.steps)),
    ).save(tmp_path / "large")
    assert (large.folder / "report.html").stat().st_size < 6e6
    page = visit(large.folder)
    page.focus("#list")
    press(page, "End", "PageUp")
    expect(page.locator("#detail h2")).to_have_text("Episode 4989")
    expect(page.locator(".row[aria-selected=true]")).to_be_in_viewport()
    assert page.locator(".row").count() < 40


def filmed(folder, codec):
    """All episodes share one file, as in LeRobot v3.0. A frame's brightness is three times its step."""
    file = folder / "a #1 100% é?" / "<b>'.mp4"
    file.parent.mkdir(parents=True)
    with file.open("wb") as output, av.open(output, "w", format="mp4") as container:
        stream = container.add_stream(codec, FPS, width=32, height=32, pix_fmt="yuv420p", bit_rate=10**6)
        for frame in range(EPISODES * STEPS):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), frame % STEPS * 3, np.uint8)))
            )
        container.mux(stream.encode())
    length = STEPS / FPS
    return with_episodes(
        reaches(), lambda p: {"cameras": {"top": Video(file, (p * length, (p + 1) * length))}}
    )


def step_in(element):
    image = Image.open(io.BytesIO(element.screenshot())).convert("L")
    return image.getpixel((image.width // 2, image.height // 2)) / 3


def wait_for_video(page, second):
    page.wait_for_function(
        "second => { const v = document.querySelector('video');"
        " return v.paused && !v.seeking && v.readyState > 1 && Math.abs(v.currentTime - second) < 0.01; }",
        arg=second,
    )


@pytest.mark.parametrize("moved", ["first", "first/audit"], ids=["with the data", "alone"])
def test_video_shows_the_flagged_frame_and_stops_at_the_episodes_end_after_a_move(visit, tmp_path, moved):
    demoweigh.audit(filmed(tmp_path / "first", "libx264"), out=tmp_path / "first/audit")
    shutil.move(tmp_path / moved, tmp_path / "second")
    page = visit(next((tmp_path / "second").rglob("report.html")).parent)
    wait_for_video(page, (BROKEN * STEPS + GAP[0] + 0.5) / FPS)
    assert step_in(page.locator("video")) == pytest.approx(GAP[0], abs=0.7)
    page.get_by_role("slider").focus()
    press(page, "End", "ArrowLeft", "ArrowLeft", "Space")
    wait_for_video(page, ((BROKEN + 1) * STEPS - 0.5) / FPS)
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", str(STEPS - 1))


def test_a_codec_that_the_browser_lacks_gives_stills(visit, tmp_path):
    page = visit(demoweigh.audit(filmed(tmp_path / "set", "mpeg4"), out=tmp_path / "audit").folder)
    still = page.get_by_alt_text("The camera at 3.0 s")
    assert step_in(still) == pytest.approx(GAP[0], abs=0.7)
    expect(page.locator(".footage a")).to_have_text("Open it at 43.0 s.")


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:60] + bytes(4000) + data[4060:]])
def test_damaged_video_does_not_stop_the_report(tmp_path, damage):
    dataset = filmed(tmp_path / "set", "mpeg4")
    file, _ = dataset.episodes[0].cameras["top"].video
    file.write_bytes(damage(file.read_bytes()))
    assert (demoweigh.audit(dataset, out=tmp_path / "audit").folder / "report.html").is_file()


def test_real_video_plays_and_stored_images_give_stills(visit, real_data, tmp_path):
    page = visit(demoweigh.audit(real_data / "lerobot20-gr00t-picknplace", out=tmp_path / "video").folder)
    page.wait_for_function("() => document.querySelector('video').videoWidth > 0")
    page = visit(demoweigh.audit(real_data / "rlds-bridge", split="val", out=tmp_path / "images").folder)
    assert page.locator(".footage img").evaluate("image => image.naturalWidth") == 64
