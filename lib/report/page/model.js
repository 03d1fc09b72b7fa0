// The schedules as columns, and the series that the charts draw from them.
'use strict';

// As in page_data.cc.
const Kind = {STARTED: 0, BACKFILLED: 1, BACKGROUND: 2, PLANNED: 3, UNSTARTED: 4};

const MINUTE = 60;
const HOUR = 3600;
const DAY = 86400;

// Each class ends below its bound.
const WAIT_CLASSES = [
  [1, 'none'], [10, '< 10 s'], [MINUTE, '< 1 min'], [10 * MINUTE, '< 10 min'], [HOUR, '< 1 h'],
  [4 * HOUR, '< 4 h'], [12 * HOUR, '< 12 h'], [DAY, '< 1 d'], [3 * DAY, '< 3 d'],
  [Infinity, 'longer'],
];
const LENGTH_CLASSES = [
  [MINUTE, '< 1 min'], [10 * MINUTE, '< 10 min'], [HOUR, '< 1 h'], [4 * HOUR, '< 4 h'],
  [12 * HOUR, '< 12 h'], [DAY, '< 1 d'], [Infinity, 'longer'],
];

// 1, 2-4, 5-16 and so on, up to the largest job.
function sizeClasses(schedules) {
  const largest = Math.max(...schedules.map((s) => s.cpus.reduce((a, b) => Math.max(a, b), 1)));
  const factor = largest > 32 ? 4 : 2;
  const classes = [];
  for (let low = 1, high = 1; low <= largest; low = high + 1, high *= factor) {
    const last = Math.min(high, largest);
    classes.push([high + 1, low === last ? `${last}` : `${low}–${last}`]);
  }
  return classes;
}

function classOf(classes, value) {
  let index = 0;
  while (value >= classes[index][0]) index++;
  return index;
}

// A column of zeros is left out of the page, and so is the run time where none was suspended.
function unpack(packed) {
  const count = packed.id.length;
  const schedule = {...packed, count};
  for (const column of ['wait', 'length', 'suspended', 'cpus', 'gpus', 'kind', 'name', 'user',
    'partition', 'gap', 'pieces', 'others']) {
    if (!(column in packed)) schedule[column] = new Uint8Array(count);
  }
  schedule.submit = new Float64Array(count);
  schedule.start = new Float64Array(count);
  schedule.stop = new Float64Array(count);
  schedule.firstPiece = new Uint32Array(count + 1);
  for (let job = 0, submit = 0; job < count; job++) {
    submit += schedule.gap[job];
    schedule.submit[job] = submit / packed.ticks;
    schedule.start[job] = (submit + schedule.wait[job]) / packed.ticks;
    schedule.stop[job] = (submit + schedule.wait[job] + schedule.length[job]) / packed.ticks;
    schedule.firstPiece[job + 1] = schedule.firstPiece[job] + 2 * schedule.pieces[job];
  }
  return schedule;
}

const isCounted = (schedule, job) => schedule.kind[job] <= Kind.BACKFILLED;
const waitOf = (schedule, job) => schedule.wait[job] / schedule.ticks;
const runTimeOf = (schedule, job) =>
  (schedule.length[job] - schedule.suspended[job]) / schedule.ticks;

// The mean, in each of `bins` equal parts of `span`, of a sum of steps. A step from `from` to `to`
// is `heightOf(job)` high.
function meanOverTime(schedule, span, bins, from, to, heightOf) {
  const changes = new Float64Array(bins + 2);
  const scale = bins / (span.max - span.min);
  const add = (time, height) => {
    const at = Math.min(Math.max((time - span.min) * scale, 0), bins);
    const bin = Math.floor(at);
    changes[bin] += height * (bin + 1 - at);
    changes[bin + 1] += height * (at - bin);
  };
  for (let job = 0; job < schedule.count; job++) {
    if (to[job] <= from[job] || to[job] <= span.min || from[job] >= span.max) continue;
    const height = heightOf(job);
    add(from[job], height);
    add(to[job], -height);
  }
  const points = [];
  for (let bin = 0, level = 0; bin < bins; bin++) {
    level += changes[bin];
    // Rounding errors would stretch the axis beyond 100%.
    points.push({x: span.min + bin / scale, y: Math.round(level * 1e7) / 1e7});
  }
  points.push({x: span.max, y: points[bins - 1].y});
  return points;
}

// In percent. A job that was suspended is spread over the time from its start to its end.
function utilisation(schedule, span, bins, amounts, capacity) {
  return meanOverTime(schedule, span, bins, schedule.start, schedule.stop, (job) =>
    100 * amounts[job] / capacity * (1 - schedule.suspended[job] / schedule.length[job]));
}

function queueLength(schedule, span, bins) {
  return meanOverTime(schedule, span, bins, schedule.submit, schedule.start,
      (job) => 1 + schedule.others[job]);
}

// The number of jobs and the sum of their waits, by class of wait, size, length, and both of those.
function tally(schedule, sizes) {
  const cells = (classes) => classes.map(() => ({jobs: 0, waited: 0}));
  const result = {
    byWait: cells(WAIT_CLASSES),
    bySize: cells(sizes),
    byLength: cells(LENGTH_CLASSES),
    byBoth: sizes.map(() => cells(LENGTH_CLASSES)),
  };
  const add = (cell, wait) => {
    cell.jobs++;
    cell.waited += wait;
  };
  for (let job = 0; job < schedule.count; job++) {
    if (!isCounted(schedule, job)) continue;
    const wait = waitOf(schedule, job);
    const size = classOf(sizes, schedule.cpus[job]);
    const length = classOf(LENGTH_CLASSES, runTimeOf(schedule, job));
    add(result.byWait[classOf(WAIT_CLASSES, wait)], wait);
    add(result.bySize[size], wait);
    add(result.byLength[length], wait);
    add(result.byBoth[size][length], wait);
  }
  return result;
}

function formatDuration(seconds) {
  const [unit, name] = [[DAY, 'd'], [HOUR, 'h'], [MINUTE, 'min']]
      .find(([size]) => Math.abs(seconds) >= size) ?? [1, 's'];
  const value = seconds / unit;
  return `${Number(value.toFixed(value >= 100 ? 0 : value >= 1 ? 1 : 2))} ${name}`;
}

// A round length of time that cuts `length` into at most `most` parts.
function roundStep(length, most) {
  const steps = [
    ...[0.001, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
    ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
    ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
    ...[1, 2, 5, 10, 20, 50, 100, 200, 500].map((n) => n * DAY),
  ];
  return steps.find((step) => length / step <= most) ??
      1000 * DAY * Math.ceil(length / most / (1000 * DAY));
}

// Names moments: by the calendar of the browser for a cluster, and else by the time since 0.
class Clock {
  constructor(origin) {
    this.origin = origin;
  }

  // At most `most` round moments. A day is named where it changes.
  ticks(span, most) {
    const step = roundStep(span.max - span.min, most);
    const shift = this.shiftAt(span.min);
    const ticks = [];
    let lastDay = null;
    for (let n = Math.ceil((span.min + shift) / step); n * step - shift <= span.max; n++) {
      const [day, time] = this.partsOf(n * step);
      const shown = time.slice(0, step < 1 ? 12 : step < MINUTE ? 8 : 5);
      const text = step >= DAY ? day : [shown, day === lastDay ? '' : day];
      ticks.push({value: n * step - shift, text});
      lastDay = day;
    }
    return ticks;
  }

  format(time) {
    return this.partsOf(time + this.shiftAt(time)).join(' ').slice(0, -4);
  }

  // What makes a time of the page the seconds since some midnight.
  shiftAt(time) {
    if (this.origin === null) return 0;
    return this.origin - MINUTE * new Date((this.origin + time) * 1000).getTimezoneOffset();
  }

  // The day, and the time of day to the millisecond.
  partsOf(shifted) {
    const milliseconds = Math.round(shifted * 1000);
    const [date, time] = new Date(milliseconds).toISOString().slice(0, -1).split('T');
    return [this.origin === null ? `day ${Math.floor(milliseconds / 1000 / DAY)}` : date, time];
  }
}
