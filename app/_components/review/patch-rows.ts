export interface PatchRow {
  /** The line's place in the patch. */
  id: number;
  /** A `note` is a hunk's heading or git's remark about a final line feed. */
  kind: 'added' | 'removed' | 'context' | 'note';
  oldLine?: number;
  newLine?: number;
  text: string;
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

/**
 * The numbered lines of one file's patch. Only file headers are left out: inside a hunk, a line that is not understood
 * becomes a note, so no content can pass for a header and go unseen.
 */
export function toPatchRows(patch: string): PatchRow[] {
  const rows: PatchRow[] = [];
  let next: { oldLine: number; newLine: number } | undefined;
  for (const [id, line] of patch.replace(/\n$/, '').split('\n').entries()) {
    const hunk = HUNK.exec(line);
    if (hunk) next = { oldLine: Number(hunk[1]), newLine: Number(hunk[2]) };
    // A change of type is a deletion and an addition, each with its header.
    if (line.startsWith('diff --git ')) next = undefined;
    if (!next) continue;

    const text = line.slice(1);
    if (line.startsWith('+')) rows.push({ id, kind: 'added', newLine: next.newLine++, text });
    else if (line.startsWith('-')) rows.push({ id, kind: 'removed', oldLine: next.oldLine++, text });
    else if (line.startsWith(' '))
      rows.push({ id, kind: 'context', oldLine: next.oldLine++, newLine: next.newLine++, text });
    else rows.push({ id, kind: 'note', text: line });
  }
  return rows;
}
