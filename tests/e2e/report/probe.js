// Runs after a report's own script, and logs what the page shows for check_pages.py.
'use strict';

function paintedShare(chart) {
  const {left, top, width, height} = chart.chartArea;
  const {data} = chart.ctx.getImageData(left + 1, top + 1, width - 2, height - 2);
  let painted = 0;
  for (let at = 0; at < data.length; at += 4) painted += data[at + 3] / 255;
  return painted / (data.length / 4);
}

function point(chart, type, x, y) {
  const {left, top} = chart.canvas.getBoundingClientRect();
  const area = chart.chartArea;
  chart.canvas.dispatchEvent(new PointerEvent(type, {
    clientX: left + area.left + x * area.width,
    clientY: top + area.top + y * area.height,
  }));
}

const probed = {readyMs: performance.now(), schedules: []};
const seriesOf = (id, index) => Chart.getChart(id).data.datasets[index].data;
const areaUnder = (points) =>
  points.slice(1).reduce((sum, {x}, at) => sum + points[at].y * (x - points[at].x), 0);
const [titles, ...tableRows] = [...document.querySelector('.figures table').rows]
    .map((row) => [...row.cells].map((cell) => cell.textContent));

tableRows.forEach((row, index) => {
  const jobs = Chart.getChart(`jobs-${index}`);
  const grid = document.querySelectorAll('.grid')[index];
  probed.schedules.push({
    table: Object.fromEntries(titles.map((title, column) => [title, row[column]])),
    key: [...jobs.canvas.closest('figure').querySelectorAll('.key span')].map((s) => s.textContent),
    painted: paintedShare(jobs),
    jobsByWait: seriesOf('by-wait', index),
    jobsInGrid: [...grid.querySelectorAll('td')].map((cell) => parseInt(cell.title || '0')),
    percentSeconds: areaUnder(seriesOf('cpu-use', index)),
    waitedSeconds: areaUnder(seriesOf('queue', index)),
    cpus: schedules[index].capacity.cpus,
  });
});

const firstChart = Chart.getChart('jobs-0');
const lengthInView = () => Chart.getChart('queue').scales.x.max - Chart.getChart('queue').scales.x.min;
probed.seconds = lengthInView();
point(firstChart, 'pointermove', 0.3, 0.1);
probed.tip = document.getElementById('tip').textContent;
point(firstChart, 'pointerdown', 0.25, 0.5);
point(firstChart, 'pointerup', 0.5, 0.5);
probed.afterDrag = lengthInView() / probed.seconds;
document.getElementById('zoom-in').click();
probed.afterZoom = lengthInView() / probed.seconds;
document.getElementById('whole').click();
probed.afterReset = lengthInView() / probed.seconds;
probed.requests = performance.getEntriesByType('resource').length;
probed.images = document.images.length;
console.log(`probed ${encodeURIComponent(JSON.stringify(probed))}`);
