// An episode's video, or its stills where there is no video that the browser can play.

const videoFps = data.fps ?? 30;
const SPEEDS = [0.25, 1, 2, 4];
let speed = 1;

/** `onreach(step)` is called as the footage moves on. Null if the episode has nothing to show. */
function footageOf(episode, onreach) {
  const clips = data.videos.clips[episode.position] ?? [];
  const stills = data.stills[episode.position] ?? [];
  if (clips.length + stills.length === 0) return null;
  const screen = html("div");
  const reached = (step) => onreach((current = step));
  let view = null;
  let current = 0;

  function show(next) {
    view?.close?.();
    view = next;
    screen.replaceChildren(...view.parts);
    view.seek(current);
  }
  function showClip([camera, file, start]) {
    const [folder, name] = data.videos.files[file];
    const clip = { camera, start, addresses: data.videos.folders[folder].map((home) => `${home}/${name}`) };
    const failed = () => show(stillsView(camera === clips[0][0] ? stills : [], reached, clip));
    show(videoView(clip, episode.steps - 1, reached, failed));
  }
  if (clips.length) showClip(clips[0]);
  else show(stillsView(stills, reached));

  const cameras = clips.map(([camera]) => html("option", {}, camera));
  const onchange = (event) => showClip(clips[event.target.selectedIndex]);
  const chooser = cameras.length > 1 && html("select", { "aria-label": "Camera", onchange }, cameras);
  return {
    element: html("div", { class: "footage" }, screen, chooser),
    seek: (step) => view.seek((current = step)),
    toggle: () => view.toggle?.(),
    close: () => view.close?.(),
  };
}

/** A file may hold many episodes, so the charts do the seeking, and playing stops at the `last` step. */
function videoView({ camera, start, addresses }, last, onreach, onfail) {
  const video = html("video", { preload: "metadata", playsinline: "", "aria-label": camera, onclick: toggle });
  const button = html("button", { onclick: toggle }, "Play");
  const speeds = SPEEDS.map((value) => new Option(`${value}×`, value, false, value === speed));
  const onchange = (event) => (video.playbackRate = speed = Number(event.target.value));
  const controls = [
    button,
    html("select", { "aria-label": "Speed", onchange }, speeds),
    html("button", { onclick: () => video.requestFullscreen() }, "Full screen"),
  ];
  const untried = [...addresses];
  let current = 0;

  function seek(step) {
    current = step;
    if (video.readyState > 0) video.currentTime = start + (step + 0.5) / videoFps;
  }
  function toggle() {
    if (!video.paused) return video.pause();
    if (current >= last) seek(0);
    video.playbackRate = speed;
    video.play().catch(() => {}); // refused when another episode is opened first; failures reach onerror
  }
  function follow() {
    if (video.paused) return;
    if (video.readyState > 0) {
      current = clamp(Math.floor((video.currentTime - start) * videoFps), 0, last);
      if (current === last) {
        video.pause();
        seek(last);
      }
      onreach(current);
    }
    requestAnimationFrame(follow);
  }
  const tryNext = () => (untried.length ? (video.src = untried.shift()) : onfail());
  video.onloadedmetadata = () => (video.videoWidth ? seek(current) : tryNext());
  video.onerror = tryNext;
  video.onplay = video.onpause = () => {
    button.textContent = video.paused ? "Play" : "Pause";
    follow();
  };
  video.muted = true;
  tryNext();

  function close() {
    video.onerror = video.onloadedmetadata = null;
    video.removeAttribute("src");
    video.load();
  }
  return { parts: [video, html("div", { class: "controls" }, controls)], seek, toggle, close };
}

/** `clip` is the video that would not play, if there is one. */
function stillsView(stills, onreach, clip) {
  const image = html("img");
  const buttons = stills.map(([step]) => html("button", { onclick: () => choose(step) }, moment(step)));
  const parts = stills.length ? [image, html("div", { class: "controls" }, buttons)] : [];
  const link = clip && html("a", { href: clip.addresses[0] });
  if (clip) parts.push(html("p", { class: "caption" }, "The video has moved, or this browser cannot play it. ", link));

  function seek(step) {
    if (clip) link.textContent = `Open it at ${(clip.start + step / videoFps).toFixed(1)} s.`;
    if (stills.length === 0) return;
    const distances = stills.map(([at]) => Math.abs(at - step));
    const nearest = distances.indexOf(Math.min(...distances));
    Object.assign(image, { src: stills[nearest][1], alt: `The camera at ${moment(stills[nearest][0])}` });
    buttons.forEach((button, number) => button.setAttribute("aria-pressed", number === nearest));
  }
  function choose(step) {
    seek(step);
    onreach(step);
  }
  return { parts, seek };
}
