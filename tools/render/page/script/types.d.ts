// What page_data.cpp puts into the page. Times are in seconds, and shares are from 0 to 1.

/** The costliest rows, and how many there are in all. */
interface List<Row> {
  rows: Row[];
  total: number;
}

/** Lines of a file, of which the first has the number `first`. */
interface Source {
  file: string;
  first: number;
  lines: string[];
  isNewer: boolean;
}

interface Finding {
  kind: string;
  text: string;
  evidence: string;
  next_step: string;
  seconds: number;
  estimated: boolean;
  late_rank: number|null;
  line: number;
  path: string;
  hosts: string[];
  began: number|null;
  ended: number|null;
  gain_seconds: number|null;
  gain_limit_seconds: number;
  gain: string;
  confidence: string;
  manual: string;
  /** Here and elsewhere, an index of `sites.rows`, or -1. */
  siteRow: number;
  source: Source|null;
}

/** Summed over ranks. A part that the run did not measure is null. */
type Budget =
    Record<'compute'|'file_io'|'device_wait'|'cpu_wait'|'blocked'|'transfer'|'waiting', number|null>;

interface Efficiency {
  parallel: number;
  load_balance: number;
  communication: number;
  serialisation: number;
  transfer: number;
  threads: number|null;
  overall: number|null;
}

/** Some neighbouring ranks: for each column, the mean seconds of a rank in each of `PARTS`. */
interface TimelineRow {
  first: number;
  last: number;
  cells: number[][];
}
interface Timeline {
  /** Where each column begins, and where the last ends. */
  edges: number[];
  /** The seconds of all ranks in each column. */
  measured: number[];
  all: TimelineRow;
  rows: TimelineRow[];
  /** If `rows` are means of several ranks, the ranks that also get a row of their own. */
  singled: TimelineRow[];
  timerRank: number;
  timers: {name: string; depth: number; start: number; end: number}[];
  /** When MPI_Pcontrol was called. */
  marks: number[];
}

/** The calls around the longest one at a site where ranks wait. */
interface Zoom {
  siteRow: number;
  rank: number;
  /** An index of `names`. */
  name: number;
  start: number;
  seconds: number;
  from: number;
  until: number;
  ranks: number[];
  names: string[];
  /** Rank, name, start, end. */
  calls: [number, number, number, number][];
  /** Sender, receiver, sent, received, bytes. */
  messages: [number, number, number, number, number][];
  callsLeftOut: number;
}

/** Each list but `hosts` and `metrics` has an entry for each of `numbers`. */
interface Ranks {
  numbers: number[];
  hosts: string[];
  hostOf: number[];
  parts: number[][];
  metrics: {name: string; unit: string; values: (number | null)[]}[];
  /** Rows of `sites`, with their seconds. */
  topSites: [number, number][][];
}

interface Callers {
  names: string[];
  /** `steps` are indices of `names`, outermost first, and `part` is one of `TREE_PARTS`. */
  paths: {siteRow: number; part: number; steps: number[]; seconds: number; calls: number;
          estimated: boolean}[];
  total: number;
  /** Of all paths, listed or not. */
  seconds: number;
}

interface FileRow {
  name: string;
  seconds: number;
  read: number;
  written: number;
}

/** `listed` has a digit for each column of the timeline, which is 1 where the row was measured. */
interface DatedRow {
  name: string;
  seconds: number;
  /** Here and elsewhere, in proportion to the seconds in each column of the timeline. */
  overTime?: number[];
  listed: string;
}

interface CriticalRow {
  name: string;
  rank: number;
  seconds: number;
  share: number;
}

interface WaitRow {
  kind: string;
  site: string;
  siteRow: number;
  seconds: number;
  ranks: string;
  rankRanges: string;
  lateRank: string;
  lateShare: number;
  cause: string;
}

/** `seconds` is the sum over ranks, and `rank` has the maximum. */
interface TimeRow {
  name: string;
  seconds: number;
  min: number;
  mean: number;
  max: number;
  rank: number;
  calls: number;
}
interface CallRow extends TimeRow, DatedRow {
  caller: string;
  /** `a.c:12`, or failing that the address. */
  line: string;
  /** The file's path, or failing that the address. */
  source: string;
  sent: number;
  received: number;
  estimated: boolean;
}
interface TimerRow extends TimeRow {
  inclusive: number;
}

/** A value that is not finite is null. */
interface EventRow {
  name: string;
  count: number;
  min: number|null;
  mean: number|null;
  max: number|null;
}

interface LinkRow {
  sender: number;
  receiver: number;
  messages: number;
  bytes: number;
}

interface Traffic {
  /** Ranks in a bin, and bins on a side. */
  width: number;
  side: number;
  /** Sender's bin, receiver's bin, messages, bytes. */
  cells: [number, number, number, number][];
  links: List<LinkRow>;
  messages: number;
  bytes: number;
  /** Counts of empty messages, then by powers of two. */
  messageSizes: number[];
  otherSizes: number[];
}

interface ViewInterval {
  end: number;
  min: number;
  mean: number;
  max: number;
  bins: (number|null)[];
}
interface View {
  name: string;
  width: number;
  intervals: ViewInterval[];
}

/** The first is the root, and each comes after its parent. */
interface FlameFrame {
  parent: number;
  name: string;
  own: number;
  /** In callees that are too thin to draw. */
  thin: number;
}
interface ContrastRow {
  name: string;
  slowest: number;
  others: number;
}

interface Samples {
  count: number;
  ranks: number;
  seconds: number;
  overTime?: number[];
  unsampled: string;
  flame: FlameFrame[];
  functions: List<DatedRow>;
  lines: List<DatedRow>;
  slowestRank: number;
  contrast: List<ContrastRow>;
}

/** `values` holds those that the fewest ranks have, each after the ranks that have it. */
interface DifferingKey {
  key: string;
  values: [string, string][];
  total: number;
  alwaysDiffers: boolean;
}

interface Ending {
  kind: string;
  text: string;
  details: string[];
  next_step: string|null;
  line: number|null;
  source: Source|null;
}

interface PageData {
  ending: Ending|null;
  isBeforeStall: boolean;
  program: string;
  run: string;
  version: string;
  started: string;
  worldSize: number;
  measuredRanks: number;
  hosts: number;
  seconds: number;
  wallSeconds: number|null;
  rankSeconds: number;
  shareBase: number;
  mpiSeconds: number;
  efficiency: Efficiency;
  budget: Budget;
  complete: boolean;
  healthy: boolean;
  notes: string[];
  verdict: string;
  unexplained: string;
  findings: Finding[];
  timeline: Timeline|null;
  zooms: Zoom[];
  ranks: Ranks;
  callers: Callers;
  files: List<FileRow>;
  /** What the run lacks, and how to get it. */
  absent: [string, string][];
  waitsAreEstimates: boolean;
  waits: List<WaitRow>;
  datedWaits: List<DatedRow>;
  waitNote: string;
  criticalPath: List<CriticalRow>;
  calls: List<CallRow>;
  sites: List<CallRow>|null;
  timers: List<TimerRow>;
  events: List<EventRow>;
  traffic: Traffic;
  views: View[];
  samples: Samples|null;
  metadata: {differing: DifferingKey[]; shared: [string, string][]};
}

/** A string becomes a text node; null and false are left out. */
type Child = Node|string|null|false;

interface Column<Row> {
  title: string;
  /** What it is sorted by. */
  key: (row: Row) => number | string;
  /** The key itself by default. */
  show?: (row: Row) => Child;
  /** The ranks that it names, for the filter: `0-3,7`. */
  ranks?: (row: Row) => string;
}

/** Whether a row with this text, and these ranks if it has any, passes a filter. */
type Matcher = (text: string, ranks?: string) => boolean;

/** The drawing area of a chart. */
interface Plot {
  svg: SVGElement;
  label: string;
  left: number;
  top: number;
  width: number;
  height: number;
}

/** An axis of values. `placeOf` gives 0 at its start and 1 at its end. */
interface Scale {
  ticks: number[];
  placeOf: (value: number) => number;
}

/** The first column and the one after the last. */
type Columns = [number, number];

interface CursorActions {
  /** On a click or Enter. */
  choose?: (column: number, row: number) => void;
  /** After a drag, or an arrow key with Shift. */
  select?: (columns: Columns) => void;
  /** During a drag, and with null if it is given up. */
  preview?: (columns: Columns|null) => void;
}

/** A strip of the timeline: ranks, or the timers at one depth. */
interface Lane {
  label: string;
  top: number;
  height: number;
  row?: TimelineRow;
  depth?: number;
}

/** A rank, or with `members` the mean of a host's. `index` is its place in `Ranks`. */
interface RankRow {
  rank: number;
  index: number;
  host: string;
  parts: number[];
  members?: number[];
}

interface CallerNode {
  name: string;
  isCall: boolean;
  seconds: number;
  /** The same seconds, by `TREE_PARTS`. */
  parts: number[];
  calls: number;
  isEstimate: boolean;
  callees: Map<string, CallerNode>;
}

/** One job size, as a row of `taushim scaling --format csv` has it. */
type ScalingPoint =
    Record<'ranks'|'seconds'|'speedup'|'ideal_speedup'|'scaling_efficiency'|'computation', number>&
    Record<'seconds_margin'|keyof Efficiency, number|null>&{pays: boolean};

/** One figure at each job size. A margin is half the height of an error bar. */
type ScalingLine = {
  name: string,
  values: number[],
  margins?: number[],
  isIdeal?: boolean
};
type ScalingChart = {
  title: string,
  lines: ScalingLine[],
  format: (value: number) => string,
  isLogarithmic?: boolean
};
type ScalingLosses = {
  lines: ScalingLine[],
  table: string[][],
  total: number
};

/** What scaling_page.cpp puts into the page. A table's first row has its headings. */
interface ScalingData {
  title: string;
  version: string;
  verdict: string[];
  notes: string[];
  isWeak: boolean;
  points: ScalingPoint[];
  timeTable: string[][];
  findingTable: string[][];
  factorTable: string[][];
  sites: ScalingLosses;
  functions: ScalingLosses;
}

type HourTotals = Record<'runs'|'core_hours'|'core_hours_lost'|'gain_core_hours', number>;

/** Equal periods, of which the first begins so many seconds after the epoch. */
interface Periods {
  first: number;
  seconds: number;
  totals: HourTotals[];
}

/**
 * The next three have the columns of `runs --by`, `--hosts` and `--history`. `listed` has indices of `runs`.
 */
type GroupRow = HourTotals&Record<'finding_runs'|'costliest_finding_runs', number>&Record<
    'finding'|'finding_text'|'cure'|'costliest_finding'|'costliest_finding_text'|'costliest_cure',
    string|null>&{name: string, listed: number[]};
type SlowHost = Record<'pace'|'slow_runs'|'runs'|'users'|'runs_since', number>&
    Record<'first'|'last', string|null>&{host: string, listed: number[]};
type SpeedChange = Record<'program'|'user'|'date'|'run'|'text', string>&
    Record<'ranks'|'seconds_before'|'seconds_after', number>&{
      differences: {what: string, before: string | null, after: string | null}[],
      /** Seconds since the epoch, and the wall time. */
      points: [number, number][],
      listed: number[]
    };

type ListedRun = Record<'run'|'cause'|'text'|'ended', string>&Record<'date'|'user'|'program', string|null>&
    Record<'ranks'|'core_hours'|'core_hours_lost'|'gain_core_hours', number|null>&{pruned: boolean};

/** What store_page.cpp puts into the page. */
interface StoreData {
  choice: string;
  version: string;
  totals: HourTotals;
  damaged: number;
  periods: Periods|null;
  groups: Record<'user'|'account'|'program'|'finding', List<GroupRow>>;
  hosts: List<SlowHost>;
  noHosts: string;
  changes: List<SpeedChange>;
  noChanges: string;
  worst: number[];
  runs: ListedRun[];
}
