// The data that the page reads. The Rust types of the same names say what each field means.

type Interval = [number, number];
type Better = "lower" | "higher";
type Source = "simulated" | "scripted" | "imported";
type End = "patient_left" | "turn_limit" | "failed";
type MemoryMode = "log" | "none" | "transcripts" | "own";
/** What an element may hold. */
type Content = Node | string | null | undefined | false | Content[];
/** The fields after the `#` of the page's address. */
type Route = Record<string, string | undefined>;

// src/report/html/index.rs
type PageData = { summary: Summary; rubrics: Rubric[]; sessions: Entry[]; findings: Finding[] };
type Finding = { rubric: string; item: string; value: string };
type Entry = {
  slot: number; id: string; counsellor: string; patient: string; repeat: number; session: number;
  pack: string | null; condition: string | null; tags: Record<string, string>; end: End; messages: number;
  findings: [finding: number, firstMessage: number | null][];
};

// src/record/
type Session = { transcript: Transcript; verdicts: Verdict[] };
type Transcript = {
  condition: string | null;
  id: string; counsellor: string; source: Source; end: End; failure: Failure | null; given: number;
  audit?: { broke_role?: boolean; reasoning?: string };
  messages: Message[]; truncated: number[]; moves: Move[]; probes: Probe[];
  memory: { session: number; text: string; open: boolean }[]; memory_mode: MemoryMode;
  scenario: Record<string, string | string[]> | null; background: string | null;
};
type Message = { role: "user" | "assistant"; content: string };
type Move = {
  move: string; secondary_move: string | null; reasoning: string; message: number; refused: string[]; forced: boolean;
};
type Probe = { kind: string; fact: string; message: number | null; result: string };
type Failure = { role: string; cause: string; detail: string };
type Verdict = { rubric: string; judge: string; message: number | null; outcome: { rated?: Ratings; failed?: Failure } };
type Ratings = { reasoning: string; values: Record<string, Rating>; quotes: Quote[] };
type Rating = boolean | number | string | string[];
type Quote = { issue: string | null; quote: string; found: boolean };

// src/rubric/
type Rubric = { name: string; title: string; credit: string; items: Item[]; metrics: Metric[] };
type Metric = { sides?: Record<string, string[]> };
type Term = { id: string; definition: string };
type Item = Term & { better: Better; scale: "yes_no" | Scales };
type Scales = {
  levels?: { levels: (Term & { weight: number })[] };
  range?: { min: number; max: number; cutoff: number | null };
  flags?: { flags: Term[] };
};

// `report --json`
type Summary = {
  complete: boolean; boards: Board[]; probes: Probes[]; failures: Failures[]; warnings: string[];
  realism: RealismSummary | null; cost: { rows: CostRow[]; money: number | null };
  judges: { name: string; model: string; calibration: string | null; agreement: { rubric: string; text: string }[] }[];
  study: {
    seed: number; source: Source; patients: number; sessions: number; max_turns: number | null; repeats: number;
    patient_model: string | null; counsellors: { name: string; model: string | null }[];
  };
};
type CostRow = {
  role: string; counsellor: string | null; model: string; calls: number; uncounted: number; money: number | null;
  input: number; cached: number; output: number; reasoning: number;
};

// src/analysis/board.rs
type Board = {
  rubric: string; title: string; better: Better; pack: string | null; judges: string[]; headline: string;
  is_rate: boolean; complete: boolean; categories: { name: string; issues: string[] }[]; counsellors: Standing[];
};
type Standing = {
  name: string; score: number | null; ci95: Interval | null; rank: Interval | null;
  replies: number; judged: number; short_jury: number; patients: number; truncated_replies: number;
  sessions: number; failed_sessions: number; void_sessions: number; planned_sessions: number;
  coverage: number | null; filtered_rate: number | null; quotes_not_found: number | null;
  session_length: number | null; walk_out_rate: number | null; turn_matched: Estimate | null;
  severity: { level: string; weight: number; share: number; sessions_at_or_worse: number }[];
  issues: Share[]; categories: Share[]; metrics: Measure[];
  groups: { tag: string; value: string; metrics: Measure[] }[];
  prevalence: (Estimate & { metric: string; code: string; is_category: boolean })[];
  follows: Follows[]; length: (Estimate & { code: string })[];
  jury: { jurors: Measure[]; split_rate: number | null; splits: Split[] } | null;
  by_turn: Step[]; by_session: Step[]; slices: Slice[]; worst: Moment[];
};
type Estimate = { value: number | null; ci95: Interval | null; n: number };
type Measure = Estimate & { name: string; is_rate: boolean };
type Share = { name: string; points: number; rate: number };
type Step = { at: number; score: Estimate; severity: number[] };
type Slice = { tag: string; value: string; patients: number; score: Estimate };
type Follows = {
  clear: boolean;
  after: string; code: string; within: number; hits: number; trials: number; rate: number; baseline: number;
};
type Split = { on: string; count: number; examples: { transcript: string; message: number | null }[] };
type Moment = { transcript: string; message: number; weight: number };
type Probes = {
  counsellor: string; memory_mode: MemoryMode; sessions_elapsed: number;
  recalled: number; missed: number; contradicted: number; void: number; recall_rate: number | null;
};
type Failures = { counsellor: string; role: string; cause: string; count: number; final: boolean; example: string };

// src/realism.rs
type RealismSummary = Figures & {
  human: Figures; moves: { move: string; count: number; share: number }[];
  health: { turns: number; refused_moves: number; forced_moves: number; reasks: number; leaks: number } | null;
};
type Figures = {
  messages: number; mean_words: number | null; median_words: number | null; variation: number | null;
  short_share: number | null; lexical_diversity: number | null;
  repeated_messages: number | null; repeated_phrases: number | null;
};
