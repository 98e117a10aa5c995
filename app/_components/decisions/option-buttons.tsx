import type { DecisionOption } from '../../../lib/api/objects.ts';
import { Button } from '../button.tsx';
import { Line } from '../text.tsx';

interface Props {
  options: DecisionOption[];
  disabled: boolean;
  onChoose(option: string): void;
  /** A remark on the options, such as which of them need a passkey. */
  note?: string | undefined;
  /** Whether the first option stands out. */
  suggest?: boolean;
}

export function OptionButtons({ options, disabled, onChoose, note, suggest = true }: Props) {
  return (
    <div className="flex flex-wrap items-center gap-2 max-sm:*:grow">
      {options.map(({ id, label }, place) => (
        <Button key={id} primary={suggest && place === 0} disabled={disabled} onPress={() => onChoose(id)}>
          <Line text={label} />
        </Button>
      ))}
      {note && <span className="text-xs text-muted max-sm:w-full sm:ml-1">{note}</span>}
    </div>
  );
}
