import { useDraft } from '../../_client/use-draft.ts';
import { TextBox } from '../form.tsx';
import { Line, Sentence } from '../text.tsx';
import { type AnswerFormProps, draftKey, textOrNothing } from './answering.ts';
import { OptionButtons } from './option-buttons.tsx';
import { ToolInput } from './tool-input.tsx';

const LASTING_OPTIONS = ['task', 'always'];

export function ToolForm({ decision, disabled, send }: AnswerFormProps<'tool'>) {
  const [note, setNote] = useDraft(draftKey(decision));
  const choose = (option: string) => send({ option, text: textOrNothing(note) });
  const once = decision.options.filter(({ id }) => !LASTING_OPTIONS.includes(id));
  const lasting = decision.options.filter(({ id }) => LASTING_OPTIONS.includes(id));
  return (
    <>
      <ToolInput input={decision.input} />
      {decision.reason && (
        <p className="text-muted">
          <Sentence text={decision.reason} />
        </p>
      )}
      <div className="flex flex-col gap-2 sm:flex-row sm:items-start sm:*:first:shrink-0">
        <OptionButtons options={once} disabled={disabled} onChoose={choose} />
        <TextBox label="Note for the agent (optional)" value={note} onChange={setNote} />
      </div>
      {lasting.length > 0 && (
        <div className="flex flex-col gap-2 border-t pt-3">
          <span className="text-xs text-muted">Or allow it and stop asking about:</span>
          <ul aria-label="Rules" className="code-block">
            {[...new Set(decision.rules)].map((rule) => (
              <li key={rule} className="ml-4 list-disc whitespace-pre-wrap">
                <Line text={rule} />
              </li>
            ))}
          </ul>
          <OptionButtons
            options={lasting}
            suggest={false}
            disabled={disabled}
            onChoose={choose}
            note={lasting.some(({ id }) => id === 'always') ? '“Always” needs your passkey.' : undefined}
          />
        </div>
      )}
    </>
  );
}
