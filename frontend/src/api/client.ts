export type Params = Record<string, string | number | string[] | null | undefined>;

export interface Query {
  route: string;
  params: Params;
  /** Makes the request a POST. */
  body?: string | Blob;
}

/** Relative to the frame's `<base>`, so that `--path_prefix` and notebook proxies work. */
export function urlOf({ route, params }: Query): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(params)) {
    for (const each of [value ?? []].flat()) search.append(key, String(each));
  }
  return `${route}?${search}`;
}

export async function request<T>(query: Query): Promise<T> {
  const init = query.body === undefined ? {} : { method: "POST", body: query.body };
  const response = await fetch(urlOf(query), init).catch(() => {
    throw new Error("TensorBoard did not answer. Check that it is still running, then reload.");
  });
  if (response.ok) return response.json();
  const reply = await response.json().catch(() => null);
  throw new Error(reply?.error ?? `TensorBoard answered ${response.status} ${response.statusText}.`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
