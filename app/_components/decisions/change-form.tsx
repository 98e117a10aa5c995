import type { PolicyChange } from '../../../lib/api/objects.ts';
import { Line } from '../text.tsx';
import type { AnswerFormProps } from './answering.ts';
import { OptionButtons } from './option-buttons.tsx';

export function ChangeForm({ decision, disabled, send }: AnswerFormProps<'change'>) {
  return (
    <>
      <ChangeTable changes={decision.changes} />
      <OptionButtons
        options={decision.options}
        disabled={disabled}
        onChoose={(option) => send({ option })}
        note="Confirming needs your passkey."
      />
    </>
  );
}

/** The changes to one repository, or to the egress routes. */
export function ChangeTable({ changes }: { changes: PolicyChange[] }) {
  const value = (text: string | null) =>
    text === null ? <span className="font-sans font-normal text-muted italic">not set</span> : <Line text={text} />;
  return (
    <div className="overflow-hidden rounded-md border">
      <table className="w-full table-fixed text-left text-xs [&_tr>*]:px-2.5 [&_tr>*]:py-1.5 [&_tr>*]:align-baseline">
        <thead className="bg-sunken text-muted">
          <tr className="*:font-normal">
            <th>Setting</th>
            <th>From</th>
            <th>To</th>
          </tr>
        </thead>
        <tbody className="font-mono">
          {changes.map(({ key, from, to }) => (
            <tr key={key} className="border-t">
              <th scope="row" className="font-normal">
                <Line text={key} />
              </th>
              <td>{value(from)}</td>
              <td className="font-semibold">{value(to)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
