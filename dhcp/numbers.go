package dhcp

import "strconv"

// The UDP ports.
const (
	ServerPort4, ClientPort4 = 67, 68
	ServerPort6, ClientPort6 = 547, 546
)

const (
	bootRequest, bootReply  = 1, 2
	hardwareEthernet        = 1
	magicCookie             = 0x63825363
	broadcastFlag           = 0x80
	duidLinkLayer, duidUUID = 3, 4
)

// type4 is the value of option 53. A BOOTP message has none.
type type4 uint8

const (
	typeBOOTP    type4 = 0
	typeDiscover type4 = 1
	typeOffer    type4 = 2
	typeRequest  type4 = 3
	typeDecline  type4 = 4
	typeAck      type4 = 5
	typeNak      type4 = 6
)

// code4 names a DHCPv4 option.
type code4 uint8

const (
	optionSubnetMask             code4 = 1
	optionRouter                 code4 = 3
	optionDomainNameServer       code4 = 6
	optionHostName               code4 = 12
	optionDomainName             code4 = 15
	optionRootPath               code4 = 17
	optionInterfaceMTU           code4 = 26
	optionStaticRoutingTable     code4 = 33
	optionNTPServers             code4 = 42
	optionRequestedIPAddress     code4 = 50
	optionIPAddressLeaseTime     code4 = 51
	optionOverload               code4 = 52
	optionDHCPMessageType        code4 = 53
	optionServerIdentifier       code4 = 54
	optionParameterRequestList   code4 = 55
	optionMessage                code4 = 56
	optionMaximumDHCPMessageSize code4 = 57
	optionRenewTimeValue         code4 = 58
	optionRebindingTimeValue     code4 = 59
	optionClassIdentifier        code4 = 60
	optionClientIdentifier       code4 = 61
	optionBootfileName           code4 = 67
	optionDNSDomainSearchList    code4 = 119
	optionClasslessStaticRoute   code4 = 121
	optionAzureEndpoint          code4 = 245
	optionMicrosoftRoutes        code4 = 249
)

// type6 is the first byte of a DHCPv6 message.
type type6 uint8

const (
	type6Solicit            type6 = 1
	type6Advertise          type6 = 2
	type6Request            type6 = 3
	type6Confirm            type6 = 4
	type6Renew              type6 = 5
	type6Rebind             type6 = 6
	type6Reply              type6 = 7
	type6Decline            type6 = 9
	type6InformationRequest type6 = 11
)

// code6 names a DHCPv6 option.
type code6 uint16

const (
	option6ClientID               code6 = 1
	option6ServerID               code6 = 2
	option6IANA                   code6 = 3
	option6IAAddr                 code6 = 5
	option6Request                code6 = 6
	option6Preference             code6 = 7
	option6ElapsedTime            code6 = 8
	option6StatusCode             code6 = 13
	option6DNSRecursiveNameServer code6 = 23
	option6DomainSearchList       code6 = 24
	option6SNTPServerList         code6 = 31
	option6InformationRefreshTime code6 = 32
	option6FQDN                   code6 = 39
	option6NTPServer              code6 = 56
	option6BootfileURL            code6 = 59
	option6SolMaxRT               code6 = 82
	option6InfMaxRT               code6 = 83
)

// statusCode is a DHCPv6 server's verdict (RFC 8415, section 21.13).
type statusCode uint16

const (
	statusSuccess   statusCode = 0
	statusNoBinding statusCode = 3
	statusNotOnLink statusCode = 4
)

func (c statusCode) String() string {
	names := []string{"Success", "UnspecFail", "NoAddrsAvail", "NoBinding", "NotOnLink", "UseMulticast", "NoPrefixAvail"}
	if int(c) < len(names) {
		return names[c]
	}
	return "status " + strconv.Itoa(int(c))
}
