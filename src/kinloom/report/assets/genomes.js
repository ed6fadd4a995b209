// The genomes' tables and figures. Picking a genome in one picks it in all.

const LEVELS = ["rejected", "check", "ok"];

function genomeColumns(genomes) {
  const skipped = (genome) =>
    Object.entries(genome.skipped).map(([why, count]) => `${why}: ${count}`);
  const columns = [
    textColumn("Genome", (genome) => genome.name, { show: (name) => element("b", {}, name) }),
    textColumn("Status", (genome) => LEVELS.indexOf(genome.level), {
      show: (_, { level }) => element("span", { className: `badge ${level}` }, level),
    }),
    textColumn("Input", (genome) => genome.input),
    numberColumn("Genes", (genome) => genome.genes),
    numberColumn("Skipped", (genome) => genome.skipped && sum(Object.values(genome.skipped)), {
      hint: "Genes that were left out. Point at a number for the reasons.",
      show: (count, genome) =>
        element("span", { title: skipped(genome).join("\n") }, number(count)),
    }),
    numberColumn("Length", (genome) => genome.length, { show: bases }),
    numberColumn("Contigs", (genome) => genome.contig_count),
    numberColumn("N50", (genome) => genome.n50, {
      show: bases,
      hint: "Half the genome is in contigs at least this long.",
    }),
    numberColumn("GC", (genome) => genome.gc, { show: percent }),
    numberColumn("Coding", (genome) => genome.coding_density, {
      show: percent,
      hint: "The share of bases in genes.",
    }),
    numberColumn("Code", (genome) => genome.genetic_code, {
      hint: "The genetic code of most genes.",
    }),
  ];
  return columns.filter((column) => genomes.some((genome) => column.value(genome) != null));
}

function assemblyColumns() {
  const figure = (title, key, more) => numberColumn(title, (genome) => genome.assembly[key], more);
  return [
    textColumn("Genome", (genome) => genome.name, { show: (name) => element("b", {}, name) }),
    figure("Reads", "reads"),
    figure("Bases", "bases", { show: bases }),
    numberColumn("Insert", (genome) => genome.assembly.insert_sizes[0], {
      show: (_, genome) => genome.assembly.insert_sizes.join(", "),
    }),
    figure("k", "k"),
    figure("k-mer depth", "kmer_depth"),
    figure("Expected", "estimated_genome_size", {
      show: bases,
      hint: "The genome's size, by the k-mer spectrum.",
    }),
    numberColumn("Assembled", (genome) => genome.length, { show: bases }),
    figure("Scaffolds", "scaffolds"),
    figure("Scaffold N50", "scaffold_n50", { show: bases }),
    figure("Placed", "placed", {
      show: percent,
      hint: "The share of the reads used that lie in the assembly graph.",
    }),
  ];
}

function plotSizes(target, genomes, picked, pick) {
  const shown = genomes.toSorted(
    (a, b) => (a === picked) - (b === picked) || (a.level !== "ok") - (b.level !== "ok"),
  );
  const marker = {
    size: shown.map((genome) => (genome === picked ? 14 : 8)),
    color: shown.map((genome) => colour(genome.level === "ok" ? "accent" : "shell")),
    line: {
      width: shown.map((genome) => (genome === picked ? 2.5 : 0.5)),
      color: shown.map((genome) => (genome === picked ? colour("ink") : "white")),
    },
    opacity: 0.8,
  };
  const trace = {
    mode: "markers",
    x: shown.map((one) => one.length / 1e6),
    y: shown.map((one) => one.genes),
    marker,
  };
  const layout = { xaxis: axis("Length (Mb)"), yaxis: axis("Genes", { tickformat: "," }) };
  return plot(target, [trace], layout, {
    describe: ({ pointNumber }) => {
      const { name, genes, length, level } = shown[pointNumber];
      return [
        name,
        `${counted(genes, "gene")} in ${bases(length)}`,
        level !== "ok" && "Needs attention",
      ];
    },
    onClick: ({ pointNumber }) => pick(shown[pointNumber]),
  });
}

// A few genomes get a colour each. Of many, only the picked one does.
function plotCurves(target, genomes, picked, pick, { curveOf, shape, layout, describe }) {
  const isPicking = genomes.includes(picked);
  const named = isPicking ? [picked] : genomes.length <= SERIES.length ? genomes : [];
  const rest = genomes.filter((genome) => !named.includes(genome));
  const { owners, ...points } = joinedCurves(rest.map(curveOf));
  const opacity = Math.max(0.08, Math.min(0.45, 2 / Math.sqrt(rest.length)));
  const traces = [
    {
      ...points,
      mode: "lines",
      showlegend: false,
      line: {
        shape,
        width: 1,
        color: `rgba(${isPicking ? "92,107,120" : "20,103,143"},${opacity})`,
      },
    },
    ...named.map((genome, at) => ({
      ...curveOf(genome),
      mode: "lines",
      name: literal(genome.name),
      line: { shape, width: 2.5, color: SERIES[at] },
    })),
  ];
  const ownerOf = ({ curveNumber, pointNumber }) =>
    curveNumber ? named[curveNumber - 1] : rest[owners[pointNumber]];
  return plot(
    target,
    traces,
    {
      showlegend: true,
      modebar: { orientation: "v" },
      margin: { l: 10, r: 34, t: 28, b: 10 },
      ...layout,
    },
    {
      describe: (point) => [ownerOf(point).name, describe(point)],
      onClick: (point) => pick(ownerOf(point)),
    },
  );
}

const contigFigure = () => ({
  curveOf: (genome) => genome.nx,
  shape: "vh",
  layout: {
    xaxis: axis("Share of the genome", { range: [0, 100], ticksuffix: "%" }),
    yaxis: axis("Contig length (bases)", { type: "log", tickformat: "~s", nticks: 6 }),
  },
  describe: ({ x, y }) => `N${x}: ${bases(y)}`,
});

function spectrumFigure(genomes, picked) {
  const only = genomes.length === 1 ? genomes[0] : picked;
  const { k, min_count: least, kmer_depth: depth } = only?.assembly ?? {};
  find("#spectra .sentence").textContent = k
    ? `The ${k}-mers of ${only.name} peak at a depth of ${depth}` +
      (least > 1 ? `; those seen fewer than ${least} times (shaded) were dropped as errors.` : ".")
    : "Pick a genome to see its error cut-off.";
  const dropped = {
    type: "rect",
    yref: "paper",
    x0: 0,
    x1: least - 0.5,
    y0: 0,
    y1: 1,
    fillcolor: "#b3261e18",
    line: { width: 0 },
  };
  return {
    curveOf: (genome) => genome.assembly.spectrum,
    shape: "linear",
    layout: {
      xaxis: axis("Times that a k-mer was seen", { rangemode: "tozero" }),
      yaxis: axis("Distinct k-mers", { type: "log", tickformat: "~s", dtick: 1 }),
      shapes: least > 1 ? [dropped] : [],
    },
    describe: ({ x, y }) => `${number(y)} k-mers seen ${counted(x, "time")}`,
  };
}

function showGenomes(genomes) {
  const sequenced = genomes.filter((genome) => genome.nx);
  const assembled = genomes.filter((genome) => genome.assembly);
  find("#genomes .pair").hidden = !sequenced.length;
  find("#assemblies").hidden = !assembled.length;
  const shared = {
    hint: "Find a genome",
    text: (genome) => `${genome.name} ${genome.input} ${genome.level}`,
    onPick: pick,
  };
  const tables = [
    new Table(find("#genome-table"), {
      ...shared,
      rows: genomes,
      columns: genomeColumns(genomes),
      sortedBy: 1,
    }),
    new Table(find("#assembly-table"), { ...shared, rows: assembled, columns: assemblyColumns() }),
  ];

  function pick(picked) {
    for (const table of tables) table.reveal(picked);
    markInTrees(picked?.name);
    if (sequenced.length) {
      whenInView("#sizes", (target) => plotSizes(target, sequenced, picked, pick));
      whenInView("#contigs", (target) =>
        plotCurves(target, sequenced, picked, pick, contigFigure()),
      );
    }
    if (assembled.length) {
      whenInView("#spectra", (target) =>
        plotCurves(target, assembled, picked, pick, spectrumFigure(assembled, picked)),
      );
    }
  }

  for (const link of findAll("[data-genome]")) {
    link.onclick = () => pick(genomes.find((genome) => genome.name === link.dataset.genome));
  }
  pick(null);
}
