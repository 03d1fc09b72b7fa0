// Builds the page's charts with Chart.js. Users' text only ever becomes textContent or canvas text.
'use strict';

// For schedules. Blue and orange are left to the kinds of job.
const PALETTE = ['#4a5563', '#14967a', '#b8407e', '#7a5cc0', '#a3901c', '#8a5a3c', '#1c9aa8'];
const TIME_BINS = 400;
const SHORTEST_VIEW = 0.01;

const page = JSON.parse(document.getElementById('data').textContent);
const schedules = page.schedules.map(unpack);
const clock = new Clock(page.origin);
const colourOf = (index) => PALETTE[index % PALETTE.length];

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addChart(parent, id, title, config) {
  const figure = element(document.getElementById(parent), 'figure');
  const caption = element(figure, 'figcaption', {textContent: title});
  const canvas = element(element(figure, 'div', {className: 'plot'}), 'canvas', {id});
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', title);
  return new Chart(canvas, typeof config === 'function' ? config(caption) : config);
}

// An axis with ticks of our own choice: `ticksOf` gives values and their texts.
function labelledAxis(ticksOf) {
  let chosen = [];
  return {
    type: 'linear',
    afterBuildTicks(scale) {
      chosen = ticksOf(scale);
      scale.ticks = chosen.map(({value}) => ({value}));
    },
    ticks: {maxRotation: 0, autoSkip: false, callback: (_, index) => chosen[index].text},
  };
}

function durationAxis() {
  const axis = labelledAxis((scale) => {
    const step = roundStep(scale.max, 6);
    return Array.from({length: Math.floor(scale.max / step) + 1},
        (_, n) => ({value: n * step, text: formatDuration(n * step)}));
  });
  return {...axis, min: 0};
}

// What the charts over time show. They share the time, and each chart of jobs has its own CPUs.
class TimeViews {
  constructor() {
    const lastStop = (s) => s.stop.reduce((a, b) => Math.max(a, b), s.begin + 1);
    this.whole = {
      min: Math.min(...schedules.map((s) => s.begin)),
      max: Math.max(...schedules.map(lastStop)),
    };
    this.time = {...this.whole};
    // One job with a limit of a year would squeeze history out of sight.
    if (page.now !== null) {
      this.time.max = Math.min(this.whole.max, page.now + Math.max(page.now, DAY));
    }
    this.views = [];
  }

  // `view` has the chart, and `prepare` to call before it is drawn again.
  add(view) {
    this.views.push(view);
    selectByDragging(view.chart, (box) => {
      if (view.cpus && box.cpus) Object.assign(view.cpus, box.cpus);
      this.show(box.time);
    });
    view.chart.canvas.addEventListener('dblclick', () => this.reset());
    view.chart.canvas.addEventListener('wheel', (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      const centre = view.chart.scales.x.getValueForPixel(event.offsetX);
      this.zoom(event.deltaY > 0 ? 1.5 : 1 / 1.5, centre);
    });
  }

  show({min, max}) {
    const length = Math.min(Math.max(max - min, SHORTEST_VIEW), this.whole.max - this.whole.min);
    this.time.min = Math.min(Math.max(min, this.whole.min), this.whole.max - length);
    this.time.max = this.time.min + length;
    for (const {chart, prepare} of this.views) {
      Object.assign(chart.options.scales.x, this.time);
      prepare();
      chart.update();
    }
  }

  zoom(factor, centre = (this.time.min + this.time.max) / 2) {
    this.show({
      min: centre + (this.time.min - centre) * factor,
      max: centre + (this.time.max - centre) * factor,
    });
  }

  move(share) {
    const by = (this.time.max - this.time.min) * share;
    this.show({min: this.time.min + by, max: this.time.max + by});
  }

  reset() {
    for (const view of this.views) Object.assign(view.cpus ?? {}, view.allCpus);
    this.show(this.whole);
  }

  // The same margins in every chart keep their times in line.
  scales(y) {
    const x = labelledAxis((scale) => clock.ticks(scale, Math.max(scale.chart.width / 110, 2)));
    x.afterFit = (scale) => Object.assign(scale, {paddingLeft: 0, paddingRight: 50});
    return {x: {...x, ...this.time}, y: {...y, afterFit: (scale) => void (scale.width = 92)}};
  }
}

// Calls `chosen` with the spans of a box that was dragged. A flat box leaves the CPUs as they are.
function selectByDragging(chart, chosen) {
  const box = element(chart.canvas.parentNode, 'div', {className: 'selection', hidden: true});
  let from = null;
  const pointOf = (event) => {
    const {left, right, top, bottom} = chart.chartArea;
    return {
      x: Math.min(Math.max(event.offsetX, left), right),
      y: Math.min(Math.max(event.offsetY, top), bottom),
    };
  };
  const spanOf = (scale, a, b) => {
    const values = [a, b].map((pixel) => scale.getValueForPixel(pixel));
    return {min: Math.min(...values), max: Math.max(...values)};
  };
  chart.canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    from = pointOf(event);
    if (event.isTrusted) chart.canvas.setPointerCapture(event.pointerId);
  });
  chart.canvas.addEventListener('pointermove', (event) => {
    if (from === null) return;
    const to = pointOf(event);
    box.hidden = false;
    Object.assign(box.style, {
      left: `${Math.min(from.x, to.x)}px`, width: `${Math.abs(to.x - from.x)}px`,
      top: `${Math.min(from.y, to.y)}px`, height: `${Math.abs(to.y - from.y)}px`,
    });
  });
  for (const type of ['pointerup', 'pointercancel']) {
    chart.canvas.addEventListener(type, (event) => {
      const [start, to] = [from, pointOf(event)];
      from = null;
      box.hidden = true;
      if (start === null || type !== 'pointerup' || Math.abs(to.x - start.x) < 5) return;
      chosen({
        time: spanOf(chart.scales.x, start.x, to.x),
        cpus: Math.abs(to.y - start.y) > 20 ? spanOf(chart.scales.y, start.y, to.y) : null,
      });
    });
  }
}

const markNow = {
  id: 'markNow',
  afterDraw({ctx, chartArea, scales}) {
    if (page.now === null || page.now <= scales.x.min || page.now >= scales.x.max) return;
    const x = scales.x.getPixelForValue(page.now);
    ctx.save();
    ctx.fillStyle = '#b3202c';
    ctx.fillRect(x - 0.75, chartArea.top, 1.5, chartArea.height);
    ctx.fillText('now', x + 4, chartArea.top + 10);
    ctx.restore();
  },
};

function describeJob(schedule, job) {
  const text = (column) => page.texts[schedule[column][job]];
  return [
    `job ${schedule.id[job]} ${text('name')}`,
    [text('user') && `user ${text('user')}`, text('partition') && `partition ${text('partition')}`]
        .filter(Boolean).join(', '),
    `${schedule.cpus[job]} CPUs` + (schedule.gpus[job] ? `, ${schedule.gpus[job]} GPUs` : ''),
    `starts ${clock.format(schedule.start[job])}, ${KIND_STYLES[schedule.kind[job]].label}`,
    `waits ${formatDuration(waitOf(schedule, job))}, ` +
        `runs ${formatDuration(runTimeOf(schedule, job))}`,
  ].filter(Boolean).join('\n');
}

function describeJobsUnderPointer(chart, schedule, view) {
  const tip = document.getElementById('tip');
  chart.canvas.addEventListener('pointerleave', () => void (tip.hidden = true));
  chart.canvas.addEventListener('pointermove', (event) => {
    const point = {x: event.offsetX, y: event.offsetY};
    const job = event.buttons ? -1 : jobAt(chart, schedule, view, point);
    tip.hidden = job < 0;
    if (tip.hidden) return;
    tip.textContent = describeJob(schedule, job);
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 14}px`;
  });
}

function showKey(key, schedule, inView) {
  key.replaceChildren();
  KIND_STYLES.forEach(({label, colour}, kind) => {
    if (kind > Kind.BACKFILLED && inView[kind] === 0) return;
    const textContent = `${inView[kind].toLocaleString('en')} ${label}`;
    element(key, 'span', {textContent}).style.setProperty('--colour', `rgb(${colour})`);
  });
  if (schedule.cpusPerRow > 1) key.append(`(in rows of ${schedule.cpusPerRow} CPUs)`);
}

function addJobChart(views, schedule, index) {
  const allCpus = {min: 0, max: schedule.firstCpus.at(-1)};
  const view = {time: views.time, cpus: {...allCpus}, allCpus};
  const y = schedule.nodes.length > 1 ?
    labelledAxis((scale) => nodeTicks(schedule, scale)) :
    {title: {display: true, text: 'CPU'}, ticks: {precision: 0, includeBounds: false}};
  const labelOf = (job) =>
    [`${schedule.id[job]} ${page.texts[schedule.name[job]]}`, `${schedule.id[job]}`];
  view.chart = addChart('jobs', `jobs-${index}`, schedule.title, (caption) => {
    const key = element(caption, 'span', {className: 'key'});
    const afterDraw = (chart) => showKey(key, schedule, drawJobs(chart, schedule, view, labelOf));
    return {
      type: 'scatter',
      options: {
        events: [],
        scales: views.scales({...y, ...allCpus, reverse: true, grid: {drawOnChartArea: false}}),
      },
      plugins: [{id: 'jobs', afterDraw}, markNow],
    };
  });
  view.prepare = () => Object.assign(view.chart.options.scales.y, view.cpus);
  describeJobsUnderPointer(view.chart, schedule, view);
  views.add(view);
}

// `seriesOf(schedule, span)` gives the points of a line.
function addLineChart(views, id, title, y, seriesOf) {
  const datasets = schedules.map((schedule, index) => ({
    label: schedule.title,
    data: seriesOf(schedule, views.time),
    borderColor: colourOf(index),
    backgroundColor: colourOf(index),
    borderWidth: 1.2,
    pointRadius: 0,
    stepped: true,
  }));
  const chart = addChart('series', id, title, {
    type: 'line',
    data: {datasets},
    options: {
      parsing: false,
      scales: views.scales({min: 0, ...y}),
      plugins: {
        legend: {display: schedules.length > 1},
        tooltip: {callbacks: {title: ([item]) => clock.format(item.parsed.x)}},
      },
    },
    plugins: [markNow],
  });
  const prepare = () => schedules.forEach((schedule, index) => {
    chart.data.datasets[index].data = seriesOf(schedule, views.time);
  });
  views.add({chart, prepare});
}

function addChartsOverTime() {
  const views = new TimeViews();
  schedules.forEach((schedule, index) => addJobChart(views, schedule, index));
  addLineChart(views, 'cpu-use', 'CPUs in use (%)', {suggestedMax: 100},
      (s, span) => utilisation(s, span, TIME_BINS, s.cpus, s.capacity.cpus || 1));
  if (schedules.some((s) => s.gpus.some(Boolean))) {
    addLineChart(views, 'gpu-use', 'GPUs in use (%)', {suggestedMax: 100},
        (s, span) => utilisation(s, span, TIME_BINS, s.gpus, s.capacity.gpus || 1));
  }
  addLineChart(views, 'queue', 'Jobs waiting', {suggestedMax: 1, ticks: {precision: 0}},
      (s, span) => queueLength(s, span, TIME_BINS));
  const actions = {
    'zoom-in': () => views.zoom(1 / 3),
    'zoom-out': () => views.zoom(3),
    'earlier': () => views.move(-0.5),
    'later': () => views.move(0.5),
    'whole': () => views.reset(),
  };
  for (const [id, act] of Object.entries(actions)) document.getElementById(id).onclick = act;
}

const meanWait = (cell) => cell.jobs > 0 ? cell.waited / cell.jobs : null;

// A group of bars for each class, with one bar for each schedule.
function addClassChart(id, title, classes, cellsBySchedule, {y, valueOf, describe}) {
  addChart('waits', id, title, {
    type: 'bar',
    data: {
      labels: classes.map(([, label]) => label),
      datasets: cellsBySchedule.map((cells, index) => ({
        label: schedules[index].title,
        data: cells.map(valueOf),
        backgroundColor: colourOf(index),
      })),
    },
    options: {
      scales: {y, x: {grid: {display: false}}},
      plugins: {
        legend: {display: schedules.length > 1},
        tooltip: {callbacks: {label: ({dataset, datasetIndex, dataIndex}) =>
          `${dataset.label}: ${describe(cellsBySchedule[datasetIndex][dataIndex])}`}},
      },
    },
  });
}

function addWaitGrid(schedule, sizes, byBoth, longest) {
  const figure = element(document.getElementById('grids'), 'figure');
  element(figure, 'figcaption', {textContent: schedule.title});
  const table = element(figure, 'table', {className: 'grid'});
  const header = table.insertRow();
  for (const textContent of ['CPUs', ...LENGTH_CLASSES.map(([, label]) => label)]) {
    element(header, 'th', {textContent});
  }
  sizes.forEach(([, label], size) => {
    if (byBoth[size].every((cell) => cell.jobs === 0)) return;
    const row = table.insertRow();
    element(row, 'th', {textContent: label});
    for (const cell of byBoth[size]) {
      const box = row.insertCell();
      if (cell.jobs === 0) continue;
      box.textContent = formatDuration(meanWait(cell));
      box.title = `${cell.jobs} jobs`;
      box.style.background = `rgba(214, 84, 48, ${0.75 * Math.sqrt(meanWait(cell) / longest)})`;
    }
  });
}

function addChartsOfWaits() {
  const sizes = sizeClasses(schedules);
  const tallies = schedules.map((schedule) => tally(schedule, sizes));
  addClassChart('by-wait', 'Jobs by their wait', WAIT_CLASSES, tallies.map((t) => t.byWait), {
    y: {ticks: {precision: 0}},
    valueOf: (cell) => cell.jobs,
    describe: (cell) => `${cell.jobs} jobs`,
  });
  const means = () => ({
    y: durationAxis(),
    valueOf: meanWait,
    describe: (cell) => `${formatDuration(meanWait(cell) ?? 0)} (${cell.jobs} jobs)`,
  });
  addClassChart('by-size', 'Mean wait by CPUs', sizes, tallies.map((t) => t.bySize), means());
  addClassChart('by-length', 'Mean wait by run time', LENGTH_CLASSES,
      tallies.map((t) => t.byLength), means());
  const longest = Math.max(1, ...tallies.flatMap((t) => t.byBoth.flat().map(meanWait)));
  schedules.forEach((s, index) => addWaitGrid(s, sizes, tallies[index].byBoth, longest));
}

function addComparison() {
  const figures = [
    ['meanWait', 'Mean wait', durationAxis(), formatDuration],
    ['maxWait', 'Longest wait', durationAxis(), formatDuration],
    ['slowdown', 'Bounded slowdown', {}, (value) => value.toFixed(2)],
    ['utilisation', 'Utilisation (%)', {suggestedMax: 100}, (value) => value.toFixed(1)],
  ];
  for (const [key, title, y, format] of figures) {
    addChart('comparison', key, title, {
      type: 'bar',
      data: {
        labels: schedules.map((schedule) => schedule.title),
        datasets: [{
          data: schedules.map((schedule) => schedule.figures[key]),
          backgroundColor: schedules.map((_, index) => colourOf(index)),
          maxBarThickness: 48,
        }],
      },
      options: {
        scales: {y, x: {grid: {display: false}, ticks: {autoSkip: false}}},
        plugins: {tooltip: {callbacks: {label: (item) => format(item.parsed.y)}}},
      },
    });
  }
}

Object.assign(Chart.defaults, {animation: false, maintainAspectRatio: false, color: '#48505a'});
Object.assign(Chart.defaults.interaction, {mode: 'index', intersect: false});
Object.assign(Chart.defaults.plugins.legend, {display: false, align: 'end'});
Chart.defaults.plugins.legend.labels.boxWidth = 12;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

if (schedules.length > 1) addComparison();
addChartsOverTime();
addChartsOfWaits();
