function rooflineSection({ ops, roofline, ranks }) {
  const hint = "Each op is placed on the roofline if the run has --profile and does not stop early.";
  if (!ops.length) return ranks.length ? note(hint) : null;
  const total = sum(ops.map((op) => op.seconds));
  const shareOf = (op) => Math.max(op.flops / roofline.flops, op.bytes / roofline.bytes) / op.seconds;
  const columns = [
    ["Layer", null, (op) => op.layer],
    ["Op", null, (op) => op.op],
    ["Kernel", null, (op) => op.kernel],
    ["Time", "seconds", (op) => op.seconds],
    ["Of all ops", "share", (op) => op.seconds / total],
    ["FLOP/s", "count", (op) => op.flops / op.seconds],
    ["Memory", "byteRate", (op) => op.bytes / op.seconds],
    ["Of the roof", "share", shareOf],
  ];

  const byTime = [...ops].sort((a, b) => b.seconds - a.seconds);
  const placed = byTime.filter((op) => op.flops > 0 && op.bytes > 0 && op.seconds > 0);
  const kinds = [...new Set(placed.map((op) => op.op))].slice(0, PALETTE.length - 1);
  const dots = [...kinds, null].map((kind, i) => {
    const group = placed.filter((op) => (kind == null ? !kinds.includes(op.op) : op.op === kind));
    return {
      name: kind ?? "others",
      color: kind == null ? "grey" : colorAt(i),
      style: "dots",
      x: group.map((op) => op.flops / op.bytes),
      y: group.map((op) => op.flops / op.seconds),
      radii: group.map((op) => 3 + 20 * Math.sqrt(op.seconds / total)),
      describe: (k) => ({ title: group[k].layer, rows: columns.slice(1).map(([name, unit, valueOf]) => [name, unit ? format(unit, valueOf(group[k])) : valueOf(group[k])]) }),
    };
  });
  const ridge = roofline.flops / roofline.bytes;
  const intensities = [ridge, ...dots.flatMap((group) => group.x)];
  const corners = [least(intensities) / 2, ridge, greatest(intensities) * 2];
  const roof = { name: "roof", color: "ink", style: "faint", x: corners, y: corners.map((x) => Math.min(roofline.flops, x * roofline.bytes)) };

  return section("roofline", "Roofline",
    `Measured: ${format("count", roofline.flops)} FLOP/s and ${format("byteRate", roofline.bytes)}. Winograd, sparse kernels and tensors in cache can pass it.`,
    plot({
      title: "Each op, with its time as its size",
      height: 360,
      x: { unit: "number", label: "FLOP a byte", log: true },
      y: { unit: "count", label: "FLOP/s", log: true },
      series: [roof, ...dots.filter((group) => group.x.length)],
    }),
    table(columns, byTime),
  );
}
