import { inertJson } from '../../../lib/inert.ts';
import { Block, counted, Line } from '../text.tsx';

/** The fields that agents' shell and file tools use, in the order in which they are best read. */
const KNOWN_FIELDS = new Map([
  ['command', { label: 'Command', style: '' }],
  ['file_path', { label: 'File', style: '' }],
  ['old_string', { label: 'Replace', style: 'border-bad/30 bg-bad-soft' }],
  ['new_string', { label: 'With', style: 'border-good/30 bg-good-soft' }],
  ['content', { label: 'Write', style: 'border-good/30 bg-good-soft' }],
]);

/** Every field of a tool's input, in full: nothing is cut, folded or left to scroll out of sight. */
export function ToolInput({ input }: { input: Record<string, unknown> }) {
  const known = [...KNOWN_FIELDS.keys()].filter((name) => Object.hasOwn(input, name));
  const others = Object.keys(input).filter((name) => !KNOWN_FIELDS.has(name));
  return (
    <dl className="flex flex-col gap-2">
      {[...known, ...others].map((name) => (
        <Field key={name} name={name} value={input[name]} />
      ))}
    </dl>
  );
}

function Field({ name, value }: { name: string; value: unknown }) {
  const known = KNOWN_FIELDS.get(name);
  const text = typeof value === 'string' ? value : inertJson(value, 2);
  const lines = text.replace(/\n$/, '').split('\n').length;
  if (!known && lines === 1) {
    return (
      <div className="flex gap-2 text-xs">
        <dt className="max-w-1/2 shrink-0 text-muted">
          <Line text={name} />
        </dt>
        <dd>
          <Block text={text} />
        </dd>
      </div>
    );
  }
  return (
    <div>
      <dt className="mb-1 text-xs text-muted">
        <Line text={known?.label ?? name} />
        {lines > 1 && ` · ${counted(lines, 'line')}`}
        {text === '' && ' nothing'}
      </dt>
      <dd>{text !== '' && <Block text={text} className={`code-block ${known?.style ?? ''}`} />}</dd>
    </div>
  );
}
