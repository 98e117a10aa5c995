import { useDraft } from '../../_client/use-draft.ts';
import { Button } from '../button.tsx';
import { TextBox } from '../form.tsx';
import { Block, Line } from '../text.tsx';
import { type AnswerFormProps, draftKey, textOrNothing } from './answering.ts';

export function TroubleForm({ decision, disabled, send }: AnswerFormProps<'trouble'>) {
  const [instructions, setInstructions] = useDraft(draftKey(decision));
  return (
    <>
      {decision.detail && <Block text={decision.detail} className="code-block max-h-96 overflow-y-auto" />}
      <TextBox label="Instructions for the agent (optional)" value={instructions} onChange={setInstructions} />
      <div className="flex flex-wrap gap-2 max-sm:*:grow">
        {decision.options.map(({ id, label }, place) => (
          <Button
            key={id}
            primary={place === 0}
            disabled={disabled}
            onPress={() => send({ option: id, text: textOrNothing(instructions) })}
          >
            <Line text={label} />
          </Button>
        ))}
      </div>
    </>
  );
}
