/** A dozen steps from the middle of those that were kept in detail, or else everything. */
function firstView({ lanes, figures, whole }) {
  const edges = decodeTimes(lanes[0]?.spans.edges ?? []);
  const length = 12 * figures.median_step;
  if (!(length > 0 && edges.at(-1) - edges[0] > length)) return whole;
  const middle = edges[edges.length >> 1];
  const from = clamp(middle - length / 2, edges[0], edges.at(-1) - length);
  return [from, from + length];
}

function makeTimeline(run) {
  const rankOf = (lane) => ({ label: `rank ${lane.rank}`, detail: lane.host, marked: lane.rank === run.straggler });
  const tracks = [
    ...run.lanes.map((lane) => rankTrack(lane, rankOf(lane), 40)),
    ...(run.spark?.stages.length ? [stageTrack(run.spark.stages)] : []),
    ...run.signals.map(signalTrack),
  ];
  return tracks.length && run.whole[1] > run.whole[0] ? new Timeline(tracks, run.whole, firstView(run)) : null;
}

function timelineSection(run) {
  const timeline = makeTimeline(run);
  if (!timeline) return null;
  const button = (label, click, name = label) => element("button", { click, "aria-label": name }, label);
  const first = timeline.range;
  const key = [
    ...ACTIVITIES.filter((_, k) => run.lanes.some((lane) => lane.windows.shares.some((shares) => shares[k] > 0))),
    ...(run.spark ? TASK_PARTS : []),
  ];
  const linkKey = [{ name: "sent, upward", color: "red" }, { name: "received, downward", color: "pink" }, { name: "one-second average", color: "ink" }];
  return element("section", { id: "timeline", "aria-label": "Timeline" },
    box("row",
      element("h2", {}, "Timeline"),
      note("Drag to zoom in, or pinch, or Ctrl and wheel. Shift pans."),
      box("buttons end",
        button("+", () => timeline.zoom(0.5), "Zoom in"),
        button("−", () => timeline.zoom(2), "Zoom out"),
        first !== run.whole && button("A few steps", () => timeline.show(...first)),
        button("Whole run", () => timeline.show(...run.whole)),
      ),
    ),
    timeline.canvas,
    box("row", legend(key), run.signals.some((signal) => signal.averaged) && box("end", legend(linkKey))),
    run.lanes.some((lane) => lane.buckets.bytes.length) && note("The thin lines below a rank are its buckets of gradients, waiting for peers and travelling."),
    run.lanes.length < run.ranks.length && note(`These are ${run.lanes.length} of ${run.ranks.length} ranks: the first, the busiest and the least busy. trace.json has all.`),
  );
}
