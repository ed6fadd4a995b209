// Start-up. A subset's data is unpacked only when it is picked.

function showFailure({ reason }) {
  const text = `Part of this page could not be drawn (${reason}). It needs a browser from 2023 or later.`;
  Object.assign(find("#failure"), { hidden: false, textContent: text });
}

async function start() {
  const { genomes, texts, searches } = await unpackJson("collection");
  showGenomes(genomes);
  if (searches.length) showSearches(searches);

  const choice = find("#subset-choice");
  choice.onchange = async () => {
    const subset = await Subset.unpack(choice.value, texts);
    if (subset.name === choice.value) showSubset(subset);
  };
  for (const row of findAll("[data-subset]")) {
    onActivation(row, () => {
      choice.value = row.dataset.subset;
      choice.onchange();
    });
  }
  if (choice.value) await choice.onchange();
  document.body.ariaBusy = false;
}

addEventListener("unhandledrejection", showFailure);
start();
