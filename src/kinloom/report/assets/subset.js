// The sections that show one subset.

// Groups are numbered in the order of the presence matrix, and genomes in that of the tree.
class Subset {
  static async unpack(name, texts) {
    const [facts, identity, presence] = await Promise.all([
      unpackJson(`facts/${name}`),
      unpackBytes(`identity/${name}`),
      unpackBytes(`presence/${name}`),
    ]);
    const subset = Object.assign(new Subset(), facts, { name, texts });
    subset.identity = new Int32Array(identity);
    subset.presence = new Uint8Array(presence);
    let [groups, genes] = [0, 0];
    for (const part of subset.parts)
      Object.assign(part, { first: groups, end: (groups += part.groups) });
    subset.geneStarts = [0, ...subset.groups.genes.map((count) => (genes += count))];
    return subset;
  }

  get size() {
    return this.tree.tips.length;
  }

  get hasSoftCore() {
    return this.parts.some((part) => part.name === "soft core");
  }

  get groupCount() {
    return this.groups.orthogroup.length;
  }

  nameOf = (group) => this.texts[this.groups.name[group]];
  productOf = (group) => this.texts[this.groups.product[group]];
  partOf = (group) => this.parts.findIndex((part) => group < part.end);
  ofGenes = (column, group) =>
    this.genes?.[column].slice(this.geneStarts[group], this.geneStarts[group + 1]) ?? [];

  // How many of these groups each genome has.
  presenceCounts(first, end) {
    const [width, counts] = [Math.ceil(this.size / 8), new Uint32Array(this.size)];
    for (let at = first * width; at < end * width; at++) {
      for (let bits = this.presence[at], genome = 8 * (at % width); bits; bits >>= 1, genome++) {
        counts[genome] += bits & 1;
      }
    }
    return counts;
  }
}

const partClass = (part) => part.name.replace(" ", "-");
const partLabel = (part) =>
  element(
    "span",
    { className: "part-name" },
    element("span", { className: `dot ${partClass(part)}` }),
    part.name,
  );

function showParts(subset) {
  const reach = ({ least, most }) =>
    least === most
      ? `in ${counted(most, "genome")}`
      : `in ${number(least)} to ${number(most)} genomes`;
  const bar = subset.parts.map((part) =>
    element("span", { className: partClass(part), style: `flex: ${part.groups}` }),
  );
  const figures = subset.parts.map((part) =>
    element(
      "div",
      {},
      element(
        "dt",
        {},
        partLabel(part),
        part.name.endsWith("core") && part.most < subset.size ? " adds" : "",
      ),
      element("dd", {}, number(part.groups)),
      element("dd", {}, `${percent(part.groups / subset.groupCount)}, ${reach(part)}`),
    ),
  );
  find("#parts").replaceChildren(
    element("div", { className: "split" }, bar),
    element("dl", { className: "figures" }, figures),
  );
}

const genomeAxis = (title, size) =>
  axis(title, { tickformat: ",d", dtick: size <= 10 ? 1 : undefined });

function plotFrequencies(target, { frequencies, parts, size }) {
  const x = range(size)
    .map((at) => at + 1)
    .filter((count) => frequencies[count]);
  const color = x.map((count) => colour(parts.find((part) => count >= part.least).name));
  // The outline keeps a bar visible when it is narrower than a pixel.
  const marker = { color, line: { color, width: size > 100 ? 1 : 0 } };
  const trace = { type: "bar", x, y: x.map((count) => frequencies[count]), width: 0.85, marker };
  const yaxis = axis("Groups", {
    type: "log",
    dtick: 1,
    tickformat: ",d",
    range: [-0.3, Math.log10(largest(frequencies)) + 0.15],
  });
  return plot(
    target,
    [trace],
    { xaxis: genomeAxis("Genomes that have the group", size), yaxis },
    {
      describe: ({ x, y }) => [counted(y, "group"), `in exactly ${counted(x, "genome")}`],
    },
  );
}

function plotAccumulation(target, { curves, size, hasSoftCore }) {
  const x = range(size).map((at) => at + 1);
  const series = [
    ["pan", "All groups", "cloud"],
    hasSoftCore && ["soft", "Soft core", "soft core"],
    ["strict", hasSoftCore ? "Strict core" : "Strict and soft core", "strict core"],
  ].filter(Boolean);
  const traces = series.map(([key, name, tone]) => ({
    x,
    y: curves[key],
    name,
    mode: size <= 30 ? "lines+markers" : "lines",
    line: { color: colour(tone), width: 2 },
    marker: { size: 5 },
  }));
  const layout = {
    showlegend: true,
    hovermode: "x",
    xaxis: genomeAxis("Genomes", size),
    yaxis: axis("Groups", { tickformat: ",d" }),
  };
  return plot(target, traces, layout, {
    describe: ({ x }) => [
      counted(x, "genome"),
      ...series.map(([key, name]) => `${name}: ${number(curves[key][x - 1])}`),
    ],
  });
}

function showMembers({ genomes, size, hasSoftCore }) {
  const count = (title, key, hint) => numberColumn(title, (at) => genomes[key][at], { hint });
  const columns = [
    textColumn("Genome", (at) => genomes.genome[at], { show: (name) => element("b", {}, name) }),
    count(
      "Only it lacks",
      "shrinks_core_by",
      "Groups that the strict core would gain without this genome.",
    ),
    hasSoftCore &&
      count(
        "Soft core that it lacks",
        "lacks_of_soft_core",
        "Groups in at least 95% of the genomes, but not in this one.",
      ),
    count("Only it has", "private_groups", "Groups that no other genome has."),
    count("Groups", "groups"),
    count("Genes", "genes"),
  ].filter(Boolean);
  const options = { rows: range(size), columns, sortedBy: 1, pageSize: 5, hint: "Find a genome" };
  new Table(find("#member-table"), { ...options, text: (at) => genomes.genome[at] });
}

function groupDetail(subset, group) {
  const counts = subset.presenceCounts(group, group + 1);
  const ids = subset.tree.tips.map(() => []);
  const owners = subset.ofGenes("genomes", group);
  subset.ofGenes("ids", group).forEach((id, at) => ids[owners[at]].push(id));
  const chips = (heading, genomes) =>
    genomes.length
      ? [
          element("p", {}, element("b", {}, `${heading} ${counted(genomes.length, "genome")}`)),
          element(
            "div",
            { className: "chips" },
            genomes.flatMap((at) => [chip(at), " "]),
          ),
        ]
      : [];
  const chip = (at) =>
    element(
      "span",
      { className: "chip" },
      subset.tree.tips[at],
      " ",
      element("span", { className: "muted" }, ids[at].join(", ")),
    );
  const command = `kinloom group ${subset.groups.orthogroup[group]}${subset.name === "all" ? "" : ` --subset ${subset.name}`}`;
  return [
    ...chips(
      "In",
      range(subset.size).filter((at) => counts[at]),
    ),
    ...chips(
      "Not in",
      range(subset.size).filter((at) => !counts[at]),
    ),
    element("p", {}, "For its genes, sequences and hits, run ", element("code", {}, command)),
  ];
}

// Genes that were called here have no names or products, so their IDs stand in.
function describingColumns(subset) {
  const columns = [
    textColumn("Name", subset.nameOf),
    textColumn("Product", subset.productOf, { kind: "wide" }),
  ];
  const filled = columns.filter((column) => range(subset.groupCount).some(column.value));
  const someIds = (group) =>
    subset.ofGenes("ids", group).slice(0, 3).join(", ") +
    (subset.groups.genes[group] > 3 ? ", …" : "");
  return filled.length || !subset.genes
    ? filled
    : [textColumn("Gene IDs", someIds, { kind: "wide" })];
}

// Returns a function that narrows the table to a run of groups.
function showGroups(subset) {
  const { groups, parts } = subset;
  const choices = [{ name: "Every part", first: 0, end: subset.groupCount }, ...parts];
  const choice = element(
    "select",
    { ariaLabel: "Part" },
    choices.map(({ name }) => element("option", {}, name)),
  );
  const clicked = element("option", { hidden: true }, "The column clicked");
  choice.append(clicked);
  const table = new Table(find("#group-table"), {
    rows: range(subset.groupCount),
    columns: [
      textColumn("Orthogroup", (group) => groups.orthogroup[group], {
        show: (label) => element("b", {}, label),
      }),
      ...describingColumns(subset),
      textColumn("Part", subset.partOf, { show: (at) => partLabel(parts[at]) }),
      numberColumn("Genomes", (group) => groups.genomes[group]),
      numberColumn("Genes", (group) => groups.genes[group]),
    ],
    pageSize: 15,
    controls: [choice],
    hint: subset.genes
      ? "Search labels, names, products and gene IDs"
      : "Search labels, names and products",
    text: (group) =>
      [
        groups.orthogroup[group],
        subset.nameOf(group),
        subset.productOf(group),
        ...subset.ofGenes("ids", group),
      ].join(" "),
    keep: (group) =>
      choices[choice.selectedIndex].first <= group && group < choices[choice.selectedIndex].end,
    detail: (group) => groupDetail(subset, group),
  });
  choice.onchange = () => table.filter();
  return (first, end) => {
    choices[clicked.index] = { first, end };
    [clicked.selected, table.search.value, table.picked] = [
      true,
      "",
      end - first === 1 ? first : null,
    ];
    table.filter();
    find("#orthogroups").scrollIntoView();
  };
}

function showPresence(subset, listGroups) {
  const accessory = subset.parts.filter((part) => !part.name.endsWith("core") && part.groups);
  const views = [{ name: "all groups", first: 0, end: subset.groupCount }];
  if (accessory.length > 1)
    views.push({ name: "accessory", first: accessory[0].first, end: subset.groupCount });
  views.push(...accessory);
  const buttons = views.map(({ name }, at) =>
    element("button", { onclick: () => choose(at) }, name),
  );

  function choose(chosen) {
    buttons.forEach((button, at) => (button.ariaPressed = at === chosen));
    const { first, end } = views[chosen];
    whenInView(
      "#presence",
      (target) => plotPresence(target, subset, [first, end], listGroups),
      heightFor(subset.size) + 80,
    );
  }

  find("#presence .choices").replaceChildren(...(buttons.length > 1 ? buttons : []));
  choose(0);
}

function showSubset(subset) {
  for (const row of findAll("[data-subset]"))
    row.className = row.dataset.subset === subset.name ? "picked" : "";
  for (const heading of findAll(".subset-name"))
    heading.textContent = `${subset.name}, ${counted(subset.size, "genome")}`;
  find("#identity .sentence").textContent = subset.sentences.identity;
  find("#core > .sentence").textContent = subset.sentences.split;
  find("#accumulation .sentence").textContent = subset.sentences.accumulation;
  find("#accumulation .steps").hidden = !subset.hasSoftCore;
  showParts(subset);
  showMembers(subset);
  showPresence(subset, showGroups(subset));
  whenInView("#identity", (target) => plotIdentity(target, subset), heightFor(subset.size) + 160);
  whenInView("#frequencies", (target) => plotFrequencies(target, subset));
  whenInView("#accumulation", (target) => plotAccumulation(target, subset));
}
