import { useDraft } from '../../_client/use-draft.ts';
import { TextBox } from '../form.tsx';
import { Block } from '../text.tsx';
import { type AnswerFormProps, draftKey, textOrNothing } from './answering.ts';
import { OptionButtons } from './option-buttons.tsx';

export function TroubleForm({ decision, disabled, send }: AnswerFormProps<'trouble'>) {
  const [instructions, setInstructions] = useDraft(draftKey(decision));
  return (
    <>
      {decision.detail && <Block text={decision.detail} className="code-block max-h-96 overflow-y-auto" />}
      <TextBox label="Instructions for the agent (optional)" value={instructions} onChange={setInstructions} />
      <OptionButtons
        options={decision.options}
        disabled={disabled}
        onChoose={(option) => send({ option, text: textOrNothing(instructions) })}
      />
    </>
  );
}
