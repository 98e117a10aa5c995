import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Refusal } from './refusal.ts';

declare const checked: unique symbol;

export interface Endpoint {
  address: string;
  port: number;
}

/** Where a sandbox's request may be dialled. Only `checkPublic` and `checkRoute` make one. */
export type CheckedAddress = Endpoint & { readonly [checked]: true };

/** This host's addresses, each with its prefix length, such as `192.0.2.7/24`. */
export type Interfaces = () => string[];

type Address = ipaddr.IPv4 | ipaddr.IPv6;

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
/** Clouds that serve instance metadata outside the link-local ranges do so here. */
const METADATA = ['168.63.129.16', '100.100.100.200', 'fd00:ec2::254'];

/** Takes only the spellings that the kernel's side of Node takes, so that both mean the same address. */
function parseAddress(text: string): Address | undefined {
  if (isIP(text) === 4) return ipaddr.IPv4.parse(text);
  if (isIP(text) !== 6 || text.includes('%')) return undefined;
  // ipaddr.js would read `::1.2.3.4` as `::ffff:1.2.3.4`. A URL writes it without the dots.
  return ipaddr.IPv6.parse(new URL(`http://[${text}]`).hostname.slice(1, -1));
}

/** Where packets to this address end up: at the IPv4 addresses that it wraps, or else at itself. */
function destinations(address: Address): Address[] {
  if (address.kind() === 'ipv4') return [address];
  const bytes = address.toByteArray();
  const ipv4At = (start: number, mask = 0) => new ipaddr.IPv4(bytes.slice(start, start + 4).map((byte) => byte ^ mask));
  if (address.range() === 'ipv4Mapped' || isIn(address, NAT64)) return [ipv4At(12)];
  if (address.range() === '6to4') return [ipv4At(2)];
  return address.range() === 'teredo' ? [ipv4At(4), ipv4At(12, 0xff)] : [address];
}

const isIn = (address: Address, [base, bits]: [Address, number]) =>
  address.kind() === base.kind() && address.match(base, bits);

const isMetadata = (address: Address) => address.range() === 'linkLocal' || METADATA.includes(address.toString());

const isPublic = (address: Address) =>
  address.range() === 'unicast' && !isMetadata(address) && (address.kind() === 'ipv4' || isIn(address, GLOBAL_IPV6));

/** Throws unless the address is public, is not this host's, and is in no IPv6 prefix that this host is on. */
export function checkPublic({ address: text, port }: Endpoint, interfaces: string[]): CheckedAddress {
  const address = parseAddress(text);
  const ends = address ? destinations(address) : [];
  const isNear = (end: Address) =>
    interfaces.some((cidr) => {
      const [own, bits] = ipaddr.parseCIDR(cidr);
      // An address from DHCPv6 is a /128, but its neighbours share the /64.
      return isIn(end, [own, own.kind() === 'ipv4' ? 32 : Math.min(bits, 64)]);
    });
  if (address && ends.every(isPublic) && ![address, ...ends].some(isNear)) {
    return { address: address.toString(), port } as CheckedAddress;
  }
  // The address itself would tell the sandbox about the private network.
  throw new Refusal(403, 'The name has an address that is not public. Only egress.routes can lead to such a service.');
}

/** Why no route may lead to this address, on any host. */
export function routeProblem(text: string): string | undefined {
  const address = parseAddress(text);
  if (!address) return 'must be "address:port" with an IP address, such as "10.0.0.5:443" or "[fd00::5]:443"';
  const ends = destinations(address);
  if (ends.some(isMetadata)) return 'must not lead to a link-local or metadata address';
  const isNoHost = ends.some((end) => ['unspecified', 'multicast', 'broadcast'].includes(end.range()));
  return isNoHost ? 'must lead to the address of one host' : undefined;
}

/** Throws unless an operator's route may lead here. */
export function checkRoute(
  { address: text, port }: Endpoint,
  interfaces: string[],
  ownPorts: number[],
): CheckedAddress {
  const [address, problem] = [parseAddress(text), routeProblem(text)];
  if (!address || problem) throw new Refusal(403, `Its entry in egress.routes ${problem}.`);
  const own = interfaces.map((cidr) => ipaddr.parseCIDR(cidr)[0].toString());
  const isHere = (end: Address) => end.range() === 'loopback' || own.includes(end.toString());
  if (ownPorts.includes(port) && [address, ...destinations(address)].some(isHere)) {
    throw new Refusal(403, 'Its entry in egress.routes leads to Workharbor itself, which no sandbox may reach.');
  }
  return { address: address.toString(), port } as CheckedAddress;
}
