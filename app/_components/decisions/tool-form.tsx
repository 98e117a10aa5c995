import { useDraft } from '../../_client/use-draft.ts';
import { Button } from '../button.tsx';
import { TextBox } from '../form.tsx';
import { Line } from '../text.tsx';
import { type AnswerFormProps, draftKey, textOrNothing } from './answering.ts';
import { ToolInput } from './tool-input.tsx';

export function ToolForm({ decision, disabled, send }: AnswerFormProps<'tool'>) {
  const [note, setNote] = useDraft(draftKey(decision));
  return (
    <>
      <ToolInput input={decision.input} />
      <div className="flex flex-col gap-2 sm:flex-row sm:items-start">
        <div className="flex shrink-0 gap-2 max-sm:*:flex-1">
          {decision.options.map(({ id, label }, place) => (
            <Button
              key={id}
              primary={place === 0}
              disabled={disabled}
              onPress={() => send({ option: id, text: textOrNothing(note) })}
            >
              <Line text={label} />
            </Button>
          ))}
        </div>
        <TextBox label="Note for the agent (optional)" value={note} onChange={setNote} />
      </div>
    </>
  );
}
