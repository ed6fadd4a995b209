// The timeline of a search: a row for each worker, and a bar for each block.

function plotTimeline(target, { workers }) {
  const spans = workers.flatMap((worker, row) =>
    worker.spans.map(([start, end, blocks], at) => ({ row, at, start, end, blocks })),
  );
  const trace = {
    type: "bar",
    orientation: "h",
    y: spans.map((span) => span.row),
    base: spans.map((span) => span.start),
    x: spans.map((span) => span.end - span.start),
    width: 0.75,
    marker: {
      color: spans.map((span) => colour(span.at % 2 ? "soft core" : "core")),
      line: { width: 0 },
    },
  };
  const names = workers.map((worker) => worker.name);
  const tickvals = range(names.length).filter((at) => at % Math.ceil(names.length / 40) === 0);
  const layout = {
    barmode: "overlay",
    xaxis: axis("Seconds since the search began", { rangemode: "tozero", tickformat: ",~f" }),
    yaxis: namedAxis(names, [workers.length - 0.5, -0.5], {
      tickvals,
      ticktext: tickvals.map((at) => literal(names[at])),
    }),
  };
  return plot(target, [trace], layout, {
    describe: ({ pointNumber }) => {
      const { row, start, end, blocks } = spans[pointNumber];
      return [
        names[row],
        `${counted(blocks, "block")} in ${(end - start).toFixed(2)} s, from ${start.toFixed(2)} s on`,
      ];
    },
  });
}

function showSearches(searches) {
  const choice = find("#timeline select");
  choice.onchange = () => {
    const search = searches[choice.selectedIndex];
    find("#timeline .sentence").textContent = search.sentence;
    whenInView(
      "#timeline",
      (target) => plotTimeline(target, search),
      heightFor(search.workers.length + 4),
    );
  };
  choice.onchange();
}
