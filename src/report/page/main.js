// Puts the page together. The address's fragment, such as #12, names the chosen launch.

function pageHeader(report, redraw) {
  const { run, launches, kernels } = report;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.addEventListener("change", redraw);
  const switchTheme = () => {
    const { dataset } = document.documentElement;
    dataset.theme = (dataset.theme ? dataset.theme === "dark" : dark.matches) ? "light" : "dark";
    redraw();
  };
  const failed = run.status !== "exited" || run.exit_status !== 0;
  const facts = present([
    `Simulated ${run.gpu}, ${counted(run.sm_count, "SM")} at ${run.clock_mhz} MHz`,
    report.timed ? `${run.scheduler} scheduler` : "no timing",
    run.mode === "sampled" && "sampled mode",
    `${counted(launches.length, "launch", "launches")} of ${counted(kernels.size, "kernel")}`,
    report.timed && `${duration(report.cost)} in kernels`,
  ]);
  const command = [fileName(run.program[0]), ...run.program.slice(1)].join(" ");
  document.title = `${shorten(command, 80)} · warpwise`;
  return html("header",
    html("div", html("h1", html("span.brand", "warpwise"), shorten(command, 200)),
      html("p.dim", facts.join(" · "), failed && html("b.bad", ` · ${run.status} with status ${run.exit_status}`))),
    html("button", { id: "theme", onclick: switchTheme }, "Light / dark"));
}

/** One that failed, or else the longest of the kernel that costs most. */
function firstChoice(report) {
  const failed = report.launches.find(({ figures }) => !["completed", "aborted"].includes(figures.status));
  const kernel = report.kernels.get(report.run.findings[0]?.kernel) ??
    best([...report.kernels.values()], ({ cost }) => cost);
  if (failed || !kernel) return failed;
  const advised = kernel.launches.filter(({ figures }) => figures.advice);
  return best(advised.length > 0 ? advised : kernel.launches, report.costOf);
}

function showReport(page, report) {
  const details = html("div", { id: "launch" });
  const { launches, transfers } = report;
  const timeline = launches.length + transfers.length > 0 ? new Timeline(report, choose) : undefined;
  const table = new LaunchTable(report, choose);

  function choose(launch, remember = true) {
    if (remember) history.replaceState(null, "", `#${launch.index}`);
    timeline.select(launch);
    table.select(launch);
    return showLaunch(details, report, launch, choose);
  }
  function goToFinding(finding, place) {
    const ofKernel = report.kernels.get(finding.kernel)?.launches;
    if (!ofKernel) return;
    choose(ofKernel.find(({ figures }) => figures.status === finding.kind) ?? ofKernel[0])(place);
  }
  function followAddress() {
    const named = /^#\d+$/.test(location.hash) && launches[Number(location.hash.slice(1))];
    if (launches.length > 0) choose(named || firstChoice(report), false);
  }

  page.replaceChildren(...present([
    pageHeader(report, () => timeline?.draw()),
    findingsCard(report, goToFinding),
    report.baseline && baselineCard(report),
    timeline?.node,
    launches.length > 0 ? table.node : card("launches", ["Launches", "The program made none."]),
    details,
    html("div", { id: "tip", hidden: "" }),
  ]));
  addEventListener("hashchange", followAddress);
  followAddress();
}

addEventListener("DOMContentLoaded", () => {
  const page = document.getElementById("page");
  try {
    const report = new Report(document.getElementById("data").textContent);
    if (!report.run) throw new Error("the file is cut short");
    showReport(page, report);
  } catch (error) {
    page.prepend(html("p.bad", { id: "failure" }, `This report cannot be shown: ${error.message}`));
    throw error;
  }
});
