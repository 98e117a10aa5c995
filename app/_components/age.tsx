import { useEffect, useState } from 'react';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;
const format = new Intl.RelativeTimeFormat('en', { style: 'narrow' });

export function Age({ time }: { time: string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 30_000);
    return () => clearInterval(timer);
  }, []);

  const elapsed = now - Date.parse(time);
  const unit = UNITS.find(([, length]) => elapsed >= length);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()} className="whitespace-nowrap">
      {unit ? format.format(-Math.floor(elapsed / unit[1]), unit[0]) : 'just now'}
    </time>
  );
}
