// The types of the page itself. Those of its data are in generated.d.ts.

type PageData = Index & { summary: Summary; files: string[] };
type Interval = [number, number];
/** What an element may hold. */
type Content = Node | string | null | undefined | false | Content[];
/** The fields after the `#` of the page's address. */
type Route = Record<string, string | undefined>;
/** The fields of every variant of a union, each of which may be absent. */
type AnyVariant<T> = { [K in T extends unknown ? keyof T : never]?: T extends Record<K, infer V> ? V : never };
