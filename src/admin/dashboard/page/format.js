// Numbers, sizes and times as people read them.

const LOCALE = "en-US";
const whole = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const twoDigits = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 2 });
const threeDigits = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });
const weekday = new Intl.DateTimeFormat(LOCALE, { month: "short", day: "numeric" });
const WINDOWS = { 1: "s", 60: "min", 3600: "h", 86400: "day" };

const pad = (number) => String(number).padStart(2, "0");

export const compact = (number) => short.format(number).replace("K", "k");
export const count = (number) => (number < 1e6 ? whole.format(number) : compact(number));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function rate(perSecond) {
  if (perSecond < 0.005) return "0";
  return perSecond < 10 ? twoDigits.format(Math.round(perSecond * 100) / 100) : count(perSecond);
}

/** Never rounds a little to nothing, or nearly all to all. */
export function percent(share) {
  if (share > 0 && share < 0.01) return "<1%";
  return `${share < 1 ? Math.min(99, Math.round(share * 100)) : 100}%`;
}

export function bytes(number) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, number * 1.0005)) / 3));
  return `${threeDigits.format(number / 1000 ** power)} ${units[power]}`;
}

export function duration(seconds) {
  const total = Math.max(0, Math.round(seconds));
  const [days, hours, minutes] = [total / 86400, (total / 3600) % 24, (total / 60) % 60].map(Math.floor);
  if (days) return hours ? `${days} d ${hours} h` : `${days} d`;
  if (hours) return minutes ? `${hours} h ${minutes} min` : `${hours} h`;
  return minutes ? `${minutes} min` : `${total} s`;
}

export function countdown(seconds) {
  const total = Math.max(0, Math.ceil(seconds));
  const [hours, minutes] = [total / 3600, (total / 60) % 60].map(Math.floor);
  return hours ? `${hours}:${pad(minutes)}:${pad(total % 60)}` : `${minutes}:${pad(total % 60)}`;
}

/** A limit such as `6,000/min, 1 MB/min`. */
export function allowance({ events, bytes: size, window }) {
  const per = WINDOWS[window] ?? (window % 60 ? `${window} s` : duration(window));
  const amounts = [events != null && count(events), size != null && bytes(size)];
  return amounts.filter(Boolean).map((amount) => `${amount}/${per}`).join(", ");
}

/** RFC 3339 as Unix seconds, which the functions below take. */
export const unixSeconds = (text) => Date.parse(text) / 1000;

export function clock(time, hasSeconds = true) {
  const date = new Date(time * 1000);
  return [date.getHours(), date.getMinutes(), ...(hasSeconds ? [date.getSeconds()] : [])].map(pad).join(":");
}

/** The time of day, with the date unless it is that of `now`. */
export function moment(time, now) {
  const [day, today] = [time, now].map((each) => weekday.format(each * 1000));
  return day === today ? clock(time, false) : `${day}, ${clock(time, false)}`;
}
