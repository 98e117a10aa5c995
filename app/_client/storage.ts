/** Storage can be full or switched off. A value then lasts as long as the page. */
function keeper(area: () => Storage, prefix: string) {
  const unsaved = new Map<string, string>();
  return {
    get(key: string): string {
      try {
        return unsaved.get(key) ?? area().getItem(prefix + key) ?? '';
      } catch {
        return '';
      }
    },
    /** An empty value removes the key. */
    set(key: string, value: string): void {
      try {
        if (value === '') area().removeItem(prefix + key);
        else area().setItem(prefix + key, value);
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}

/** Shared by the tabs of this origin. */
export const browserValues = keeper(() => localStorage, 'whr.');

/** Unsent text, kept for this tab. */
export const drafts = keeper(() => sessionStorage, 'whr.draft.');
