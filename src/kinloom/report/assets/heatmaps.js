// The two matrices that stand beside a subset's tree: identity, and presence of groups.

const MAX_NAMED_ROWS = 60;
const MAX_COLUMNS = 900;
const TREE_WIDTH = 0.17;

function treeTraces({ parents, depths, rows }) {
  const branches = parents.map((parent, node) => ({
    x: [depths[parent], depths[parent], depths[node]],
    y: [rows[parent], rows[node], rows[node]],
  }));
  const inner = new Set(parents);
  const deepest = largest(depths);
  const leaders = range(parents.length)
    .filter((node) => !inner.has(node))
    .map((tip) => ({ x: [depths[tip], deepest], y: [rows[tip], rows[tip]] }));
  const lines = (curves, line) => {
    const { x, y } = joinedCurves(curves);
    return {
      x,
      y,
      line: { simplify: false, ...line },
      mode: "lines",
      xaxis: "x2",
      hoverinfo: "skip",
    };
  };
  return [
    lines(leaders.length <= MAX_NAMED_ROWS ? leaders : [], { width: 1, color: colour("line") }),
    lines(branches, { width: leaders.length <= MAX_NAMED_ROWS ? 1.3 : 0.7, color: colour("ink") }),
  ];
}

// The whole numbers that an axis shows, as first and one past the last.
function inView(ends, count) {
  const [low, high] = ends.toSorted((a, b) => a - b);
  const first = Math.max(0, Math.min(count - 1, Math.round(low)));
  return [first, Math.max(first + 1, Math.min(count, Math.ceil(high + 0.5)))];
}

let marked;
const redraws = new Map();

function markInTrees(name) {
  marked = name;
  for (const [target, redraw] of redraws) if (!waiting.has(target)) postpone(target, redraw);
}

// Names appear once zooming has left room for them, and the marked one always.
function nameTicks(names, [first, end]) {
  const rows = range(end - first).map((at) => first + at);
  const tickvals = rows.filter((at) => rows.length <= MAX_NAMED_ROWS || names[at] === marked);
  const short = (name) =>
    literal(name.length > 28 ? `${name.slice(0, 13)}…${name.slice(-13)}` : name);
  const label = (name) =>
    name === marked ? `<b style="color:${colour("check")}">${short(name)}</b>` : short(name);
  return { tickvals, ticktext: tickvals.map((at) => label(names[at])) };
}

const namedAxis = (names, ends, more) =>
  bareAxis({
    range: ends,
    showticklabels: true,
    tickmode: "array",
    tickfont: { size: 11, color: colour("ink") },
    ticklabelstandoff: 5,
    automargin: true,
    ...nameTicks(names, inView(ends, names.length)),
    ...more,
  });

// Draws `figureOf(columns, rows)` beside the tree, and again for what is left in view after a zoom.
function plotBesideTree(target, tree, allColumns, figureOf, handlers) {
  const allRows = [tree.tips.length - 0.5, -0.5];
  const [branches, depth] = [treeTraces(tree), largest(tree.depths) || 0.01];

  function draw(columns, rows) {
    redraws.set(target, () => draw(columns, rows));
    const { trace, xaxis, layout } = figureOf(columns, inView(rows, tree.tips.length));
    const whole = ([first, last]) => ({
      minallowed: Math.min(first, last),
      maxallowed: Math.max(first, last),
    });
    const axes = {
      xaxis: { ...xaxis, domain: [TREE_WIDTH + 0.005, 1], ...whole(allColumns) },
      yaxis: namedAxis(tree.tips, [...rows], { side: "right", ...whole(allRows) }),
      xaxis2: axis("", {
        domain: [0, TREE_WIDTH],
        anchor: "y",
        range: [-0.02 * depth, depth],
        fixedrange: true,
        showgrid: false,
        ticks: "outside",
        tickvals: [0, Number((0.6 * depth).toPrecision(1))],
        tickformat: "~%",
      }),
    };
    const onZoom = (change) => {
      if (change["xaxis.autorange"]) draw(allColumns, allRows);
      else if (Object.keys(change).some((key) => key.includes(".range"))) {
        draw(target.layout.xaxis.range, target.layout.yaxis.range);
      }
    };
    return plot(target, [trace, ...branches], { ...layout, ...axes }, { ...handlers, onZoom });
  }

  return draw(allColumns, allRows);
}

const heightFor = (rows) => Math.max(160, Math.min(720, 20 * rows));

function plotIdentity(target, { tree, identity }) {
  const names = tree.tips;
  const between = (a, b) =>
    a === b ? 100_000 : a > b ? identity[(a * (a - 1)) / 2 + b] : between(b, a);
  const z = names.map((_, row) =>
    Float32Array.from(names, (_, at) => (between(row, at) < 0 ? NaN : between(row, at) / 1000)),
  );

  function figureOf(columns, [firstRow, endRow]) {
    // The colours span the pairs in view, but for the farthest few, which would wash out the rest.
    const [first, end] = inView(columns, names.length);
    const step = Math.ceil((endRow - firstRow) / 100);
    const sample = [];
    for (let row = firstRow; row < endRow; row += step) {
      for (let at = first; at < end; at++)
        if (at !== row && z[row][at] >= 0) sample.push(z[row][at]);
    }
    const sorted = Float32Array.from(sample).sort();
    const zmin = Math.min(99.99, sorted[Math.floor(sorted.length / 50)] ?? 0);
    const colorscale = ["#f6f3dc", "#a9d8c0", "#3f9bc4", "#1a628f", "#0e2c44"].map((each, at) => [
      at / 4,
      each,
    ]);
    const colorbar = {
      orientation: "h",
      thickness: 10,
      len: 0.4,
      x: 1,
      xanchor: "right",
      y: 1,
      yanchor: "bottom",
      outlinewidth: 0,
      ticksuffix: "%",
      nticks: 5,
    };
    const gap = endRow - firstRow <= MAX_NAMED_ROWS ? 1 : 0;
    return {
      trace: { type: "heatmap", z, zmin, zmax: 100, colorscale, colorbar, xgap: gap, ygap: gap },
      xaxis: namedAxis(names, [...columns], { tickangle: end - first > 6 ? -50 : 0 }),
      layout: {
        shapes: [
          {
            type: "rect",
            layer: "below",
            xref: "x domain",
            yref: "paper",
            x0: 0,
            x1: 1,
            y0: 0,
            y1: 1,
            fillcolor: "#e3e6e9",
            line: { width: 0 },
          },
        ],
      },
    };
  }

  return plotBesideTree(target, tree, [-0.5, names.length - 0.5], figureOf, {
    describe: ({ x, y }) => [
      `${names[y]} and ${names[x]}`,
      between(x, y) < 0 ? "No hit" : `${(between(x, y) / 1000).toFixed(3)}% identical`,
    ],
  });
}

// At most MAX_COLUMNS equal runs of groups.
function columnsOf(first, end) {
  const width = Math.ceil((end - first) / MAX_COLUMNS);
  const columns = [];
  for (let at = first; at < end; at += width) columns.push([at, Math.min(at + width, end)]);
  return { width, columns };
}

function plotPresence(target, subset, [firstGroup, endGroup], listGroups) {
  const { tree, parts } = subset;
  let shown;

  // One colour scale holds a band for each part, from white to the part's own colour.
  const colorscale = parts.flatMap((part, at) => [
    [at / parts.length, "#ffffff"],
    [(at + 1) / parts.length, colour(part.name)],
  ]);

  function figureOf(ends) {
    const [first, end] = inView(ends, endGroup);
    const { width, columns } = columnsOf(first, end);
    const counts = columns.map(([from, to]) => subset.presenceCounts(from, to));
    const z = tree.tips.map((_, genome) =>
      Float32Array.from(columns, ([from, to], at) => {
        const share = counts[at][genome] / (to - from);
        return subset.partOf(from) + (share ? 0.25 + 0.74 * share : 0.01);
      }),
    );
    shown = { columns, counts };
    const annotations = parts
      .map((part) => ({ ...part, from: Math.max(first, part.first), to: Math.min(end, part.end) }))
      .filter(({ from, to }) => to - from > 0.07 * (end - first))
      .map(({ name, from, to }) => ({
        text: `<b>${name}</b>`,
        x: (from + to - 1) / 2,
        y: 1,
        yref: "paper",
        yanchor: "bottom",
        showarrow: false,
        font: { color: colour(name) },
      }));
    return {
      trace: {
        type: "heatmap",
        z,
        x0: first + (width - 1) / 2,
        dx: width,
        zmin: 0,
        zmax: parts.length,
        colorscale,
        showscale: false,
      },
      xaxis: axis("Groups", { range: [...ends], showgrid: false, tickformat: ",d" }),
      layout: { annotations },
    };
  }

  return plotBesideTree(target, tree, [firstGroup - 0.5, endGroup - 0.5], figureOf, {
    describe: ({ pointNumber: [genome, column] }) => {
      const [[from, to], count] = [shown.columns[column], shown.counts[column][genome]];
      return to - from > 1
        ? [tree.tips[genome], `has ${count} of the ${to - from} groups in this column`]
        : [
            tree.tips[genome],
            `${count ? "has" : "lacks"} ${subset.groups.orthogroup[from]} ${subset.nameOf(from)}`,
            subset.productOf(from),
          ];
    },
    onClick: ({ pointNumber: [, column] }) => listGroups(...shown.columns[column]),
  });
}
