// Unpacks the signals. Row 0 is the step weight, and the rows after it follow data.signals.names.

async function inflated(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

async function unpackSignals(packed) {
  const buffers = await Promise.all([packed.levels, packed.ranges, packed.bands].map(inflated));
  const levels = new Uint8Array(buffers[0]);
  const [ranges, bands] = buffers.slice(1).map((buffer) => new Float32Array(buffer));
  for (let at = 1; at < levels.length; at++) levels[at] += levels[at - 1];
  let total = 0;
  const starts = packed.points.map((points) => (total += points) - points);

  return {
    /** An episode's values in one row, spread evenly over its steps. NaN where they are missing. */
    trace(position, row) {
      const start = row * total + starts[position];
      const [low, high] = ranges.subarray(2 * (row * episodes.length + position));
      return Array.from(levels.subarray(start, start + packed.points[position]), (level) =>
        level === packed.missing ? NaN : low + ((high - low) * level) / (packed.missing - 1),
      );
    },
    /** The lower and the upper edge of the other episodes' band. */
    band(position, row) {
      const start = 2 * packed.phases * (packed.bandOf[position] * packed.names.length + row - 1);
      return [start, start + packed.phases].map((at) => [...bands.subarray(at, at + packed.phases)]);
    },
  };
}
