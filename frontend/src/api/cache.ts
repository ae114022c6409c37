/** Remembers the most recently used promises. A failure is forgotten, so asking again tries again. */
export class PromiseCache<T> {
  private readonly entries = new Map<string, Promise<T>>();

  constructor(private readonly capacity: number) {}

  get(key: string, make: () => Promise<T>): Promise<T> {
    let promise = this.entries.get(key);
    if (!promise) {
      promise = make();
      promise.catch(() => this.entries.delete(key));
    }
    this.entries.delete(key);
    this.entries.set(key, promise);
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= this.capacity) break;
      this.entries.delete(oldest);
    }
    return promise;
  }
}
