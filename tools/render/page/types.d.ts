// What page_data.cpp puts into the page. Times are in seconds, and shares are from 0 to 1.

/** The costliest rows, and how many there are in all. */
interface List<Row> {
  rows: Row[];
  total: number;
}

interface Finding {
  kind: string;
  text: string;
  evidence: string;
  next_step: string;
  seconds: number;
  estimated: boolean;
}

/** Means over the ranks of one bin. */
interface RankBar {
  compute: number;
  mpi: number;
  waiting: number;
  mostCompute: number;
  busiest: number;
}

interface WaitRow {
  kind: string;
  site: string;
  seconds: number;
  ranks: string;
  lateRank: number;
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
interface CallRow extends TimeRow {
  caller: string;
  /** `a.c:12`, or empty. */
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
  seconds: number;
  isMpi: boolean;
}
interface HotRow {
  name: string;
  share: number;
  mean: number;
}
interface ContrastRow {
  name: string;
  slowest: number;
  others: number;
}

interface Samples {
  count: number;
  flame: FlameFrame[];
  functions: List<HotRow>;
  lines: List<HotRow>;
  slowestRank: number;
  contrast: List<ContrastRow>;
}

/** `values` holds the first few, each after the ranks that have it. */
interface DifferingKey {
  key: string;
  values: [string, string][];
  total: number;
  alwaysDiffers: boolean;
}

interface PageData {
  program: string;
  run: string;
  version: string;
  started: string;
  worldSize: number;
  hosts: number;
  seconds: number;
  rankSeconds: number;
  shareBase: number;
  mpiSeconds: number;
  efficiency: {parallel: number; load_balance: number; communication: number};
  complete: boolean;
  healthy: boolean;
  notes: string[];
  verdict: string;
  findings: Finding[];
  /** A bin of ranks without data is null. */
  ranks: {width: number; bars: (RankBar | null)[]};
  waitsAreEstimates: boolean;
  waits: List<WaitRow>;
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
}

/** The drawing area of a chart. */
interface Plot {
  svg: SVGElement;
  left: number;
  top: number;
  width: number;
  height: number;
}
